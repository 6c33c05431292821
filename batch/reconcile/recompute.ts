import { DIMENSIONS } from "../../schemas/activity.ts";
import {
  BUCKET_MS,
  botsCell,
  bucketCell,
  claimCell,
  dayRow,
  dayTotalCell,
  memberRow,
  rankCell,
  resetCell,
  totalCell,
  totalsRow,
  valueCell,
  visitorsRow,
} from "../../schemas/counts/rows.ts";
import type { Position } from "../../schemas/log/position.ts";
import {
  IS_LATE,
  IS_WORD,
  lastStandingIn,
  originalsIn,
  RANK,
  REGISTER,
  resetsIn,
  standingWordsIn,
} from "../sql/counting-sql.ts";
import type { Session } from "../sql/engine.ts";
import { literal, nameFrom } from "../sql/sql-text.ts";
import { type Facts, IS_CORRECTED, shareOf } from "./gather-facts.ts";
import { WORD_COLUMNS } from "./member-snapshots.ts";

/**
 * What the events of one epoch add to a cell. `first` is the position of the first of them, which tells both the epoch
 * and the log order. For a member row there is one part: the latest word's kind and `since` as `cell`, its time as `count`.
 * Every row of a subject that was reset has that as a part too.
 */
export interface Part {
  cell: string;
  count: number;
  first: Position;
}

export interface RecomputedRow {
  row: string;
  /** None if the archive has nothing for the row. */
  parts: Part[];
  /** Its subject has a correction, so the parts are all that it ever had. A `new` one has not been served yet. */
  correction: "new" | "old" | null;
  /** A new correction may have changed it, whatever the parts say. */
  isAffected: boolean;
}

// Parts cross from DuckDB as one string a row, which is several times faster than nested values.
const BETWEEN_PARTS = "\x1e";
const BETWEEN_FIELDS = "\x1f";

type JoinedRow = Omit<RecomputedRow, "parts"> & { parts: string | null };

/** The rows in which a newly corrected subject's events have ever counted. A slower run may yet publish them. */
const AFFECTED_ROWS = `
  SELECT DISTINCT unnest([
    ${nameFrom(totalsRow, "subject")},
    ${nameFrom(dayRow, "subject", "day")},
    CASE WHEN visitor IS NOT NULL THEN ${nameFrom(visitorsRow, "subject", "day")} END,
    CASE WHEN ${IS_WORD} AND (is_void IS NOT NULL OR subject IN (SELECT subject FROM facts WHERE kind = 'reset'))
      THEN ${nameFrom(memberRow, "subject", "metric", "member")} END
  ].list_filter(lambda name: name IS NOT NULL)) AS name
  FROM facts SEMI JOIN (FROM corrected WHERE is_new) USING (subject) JOIN days ON bucket::BIGINT = ms // ${BUCKET_MS}`;

/** Every row that the facts touch, and every one of `suspects`, once each and in pages. */
export async function* recompute(
  session: Session,
  facts: Facts,
  suspects: AsyncIterable<string[]>,
): AsyncIterable<RecomputedRow[]> {
  await session.load("listed", ["name"], asRows(suspects));
  if (facts.shares === 0) {
    for await (const page of session.pages<{ row: string }>('SELECT DISTINCT name AS "row" FROM listed')) {
      yield page.map(({ row }) => ({ row, parts: [], correction: null, isAffected: false }));
    }
    return;
  }
  const affected = facts.hasCorrections ? `UNION ALL SELECT name, true FROM (${AFFECTED_ROWS})` : "";
  await session.run(`
    CREATE TEMP TABLE suspects AS
    SELECT *, ${shareOf("split_part(name, chr(9), 1)", facts.shares)} AS share
    FROM (SELECT name, false AS affected FROM listed ${affected}) ORDER BY share;
    DROP TABLE listed;
    CREATE TEMP TABLE new_words AS SELECT ${WORD_COLUMNS}, share FROM facts LIMIT 0`);
  for (let share = 0; share < facts.shares; share++) {
    await session.run(changesSql(facts, share));
    for await (const page of session.pages<JoinedRow>(rowsSql(facts, share))) {
      yield page.map((row) => ({ ...row, parts: row.parts?.split(BETWEEN_PARTS).map(parsePart) ?? [] }));
    }
  }
}

/** The members at the span's cut. Valid once `recompute` has ended. */
export function wordsAfter({ snapshot: { words }, shares }: Facts): string {
  if (shares === 0) return words;
  return `(
    SELECT ${WORD_COLUMNS} FROM ${words} ANTI JOIN new_words USING (subject, metric, member) WHERE NOT ${IS_CORRECTED}
    UNION ALL SELECT ${WORD_COLUMNS} FROM new_words)`;
}

async function* asRows(pages: AsyncIterable<string[]>): AsyncIterable<string[][]> {
  for await (const page of pages) yield page.map((name) => [name]);
}

/** A bound on positions, which does not hold for subjects that are counted from scratch. */
function since({ hasCorrections }: Facts, bound: string): string {
  return hasCorrections ? `(${bound} OR ${IS_CORRECTED})` : bound;
}

function parsePart(text: string): Part {
  const [one, two] = [text.indexOf(BETWEEN_FIELDS), text.lastIndexOf(BETWEEN_FIELDS)];
  return { cell: text.slice(0, one), count: Number(text.slice(one + 1, two)), first: Number(text.slice(two + 1)) };
}

/**
 * Fills `changes` with one row for each event of the share that moves a count, and adds to `new_words`. An event before a
 * reset stays, with no change: its rows must be written, or a slower run could publish them as they were. A word
 * before a reset is off.
 */
function changesSql(facts: Facts, share: number): string {
  const { from, snapshot, epochs } = facts;
  const words = `(
    SELECT ${WORD_COLUMNS} FROM timely WHERE ${IS_WORD} AND ${since(facts, `pos >= ${snapshot.cut}`)}
    UNION ALL SELECT ${WORD_COLUMNS} FROM earlier_words WHERE share = ${share})`;
  const epoch = `CASE ${epochs
    .map((start) => `WHEN pos >= ${start} THEN ${start}`)
    .reverse()
    .join(" ")} ELSE 0 END`;
  return `
    CREATE OR REPLACE TEMP TABLE originals AS FROM ${originalsIn(`(SELECT * FROM facts WHERE share = ${share})`)}
    WHERE is_void IS NOT TRUE;
    CREATE OR REPLACE TEMP TABLE last_resets AS FROM ${resetsIn("originals")};
    CREATE OR REPLACE TEMP VIEW timely AS
    SELECT * EXCLUDE (reset_at, claimed_ms) REPLACE (CASE WHEN ${IS_WORD} AND pos < reset_at THEN 'off' ELSE kind END AS kind)
    FROM originals LEFT JOIN last_resets USING (subject, metric) WHERE ${IS_LATE} IS NOT TRUE;
    CREATE OR REPLACE TEMP TABLE standing AS FROM ${standingWordsIn(words)};
    INSERT INTO new_words SELECT *, ${share} FROM ${lastStandingIn("standing")};
    CREATE OR REPLACE TEMP TABLE resets AS FROM last_resets WHERE ${since(facts, `reset_at >= ${from}`)};
    CREATE OR REPLACE TEMP TABLE changes AS
    SELECT * EXCLUDE (ms, reset_at, claimed_ms) REPLACE (CASE WHEN pos < reset_at THEN 0 ELSE change END AS change),
      ${epoch} AS epoch, kind <> 'balance' AND NOT coalesce(bot, false) AS in_series
    FROM (
      SELECT subject, metric, kind, ms, pos, amount AS change, bot AND kind = 'tally' AS bot, ${DIMENSIONS.join(", ")},
        ${REGISTER} AS register, ${RANK} AS rank
      FROM timely WHERE kind IN ('tally', 'balance')
      UNION ALL BY NAME
      SELECT subject, metric, kind, ms, pos, change FROM standing WHERE change <> 0
    ) JOIN (SELECT bucket::BIGINT AS bucket, day FROM days) ON bucket = ms // ${BUCKET_MS}
    LEFT JOIN resets USING (subject, metric)
    WHERE ${since(facts, `pos >= ${from}`)}`;
}

function rowsSql(facts: Facts, share: number): string {
  const cells = (row: string, cell: string, groups: string, where: string): string => `
    SELECT ${row} AS name, ${cell} AS cell, sum(change) AS count, min(pos) AS first
    FROM changes WHERE ${where} GROUP BY subject, metric, epoch${groups}`;
  const totals = nameFrom(totalsRow, "subject");
  const day = nameFrom(dayRow, "subject", "day");
  const selects = [
    cells(totals, nameFrom(totalCell, "metric"), "", "bot IS NOT TRUE"),
    cells(totals, nameFrom(botsCell, "metric"), "", "bot"),
    cells(totals, nameFrom(dayTotalCell, "metric", "day"), ", day", "in_series"),
    cells(day, nameFrom(bucketCell, "metric", "bucket"), ", day, bucket", "in_series"),
    ...DIMENSIONS.map((by) =>
      cells(day, nameFrom(valueCell, "metric", literal(by), by), `, day, ${by}`, `in_series AND ${by} IS NOT NULL`),
    ),
    cells(
      nameFrom(visitorsRow, "subject", "day"),
      nameFrom(rankCell, "metric", "register", "rank"),
      ", day, register, rank",
      "in_series AND register IS NOT NULL",
    ),
    `SELECT ${nameFrom(memberRow, "subject", "metric", "member")}, concat(kind, ' ', since), ms, pos
     FROM new_words WHERE share = ${share} AND ${since(facts, `pos >= ${facts.from}`)}`,
    `SELECT ${totals}, ${nameFrom(claimCell, "metric")}, claimed_ms, reset_at FROM resets WHERE claimed_ms IS NOT NULL`,
    `SELECT name, NULL, NULL, NULL FROM suspects WHERE share = ${share}`,
  ];
  const part = (...fields: string[]): string => fields.join(` || ${literal(BETWEEN_FIELDS)} || `);
  const joined = (parts: string): string => `string_agg(${parts}, ${literal(BETWEEN_PARTS)})`;
  return `
    SELECT name AS "row", nullif(concat_ws(${literal(BETWEEN_PARTS)}, parts, resets), '') AS parts,
      CASE WHEN is_new THEN 'new' WHEN NOT is_new THEN 'old' END AS correction,
      name IN (SELECT name FROM suspects WHERE share = ${share} AND affected) AS "isAffected"
    FROM (SELECT name, ${joined(part("cell", "count", "first"))} AS parts FROM (${selects.join(" UNION ALL ")}) GROUP BY name)
    LEFT JOIN (
      SELECT subject, ${joined(part(nameFrom(resetCell, "metric"), "1", "reset_at"))} AS resets FROM resets GROUP BY subject
    ) r ON r.subject = split_part(name, chr(9), 1)
    LEFT JOIN corrected c ON c.subject = split_part(name, chr(9), 1)`;
}
