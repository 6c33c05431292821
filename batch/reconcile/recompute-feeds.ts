import { type FeedTarget, followTarget, postTarget, targetOf } from "../../core/feeds/feed-rows.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { bareName, beside } from "../../schemas/access/workspace-names.ts";
import type { Activity } from "../../schemas/activity.ts";
import type { Segment } from "../../schemas/commits.ts";
import { ALL_FOLLOWS, ALL_POSTS } from "../../schemas/feeds/feed-keys.ts";
import {
  FOLLOW,
  POST_PREFIX,
  postIdOf,
  postSubject,
  USER_PREFIX,
  userOf,
  userSubject,
} from "../../schemas/feeds/post.ts";
import { lastPart, nameInEntityKey } from "../../schemas/history-keys.ts";
import { kindsOf } from "../../schemas/kinds.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Archive } from "../archive/archive.ts";
import { AS_RECORD, IS_POST_KIND, IS_WORD } from "../archive/archive-rows.ts";
import { between, withKinds } from "../archive/sources.ts";
import type { Span } from "../job/span.ts";
import { rules } from "../sql/counting-rules.ts";
import type { Session } from "../sql/engine.ts";
import { LONG_TEXT_BYTES, LongTexts, PAGE_BYTES } from "../sql/long-texts.ts";
import { literal, recordsIn, recordsOrNone } from "../sql/sql-text.ts";
import { bare } from "../sql/workspace-sql.ts";
import { FeedRow, type Standing } from "./feed-row.ts";

const OF_USER = `starts_with(${bare("subject")}, ${literal(USER_PREFIX)})`;
const IS_FOLLOW = `${OF_USER} AND ${IS_WORD} AND metric = ${literal(FOLLOW)}`;
const IS_POST = `starts_with(${bare("subject")}, ${literal(POST_PREFIX)}) AND ${IS_POST_KIND}`;
const HAS_LONG_BODY = `${IS_POST} AND strlen(body) > ${LONG_TEXT_BYTES}`;
const NEWLY_CORRECTED = "SELECT subject FROM corrected WHERE is_new";

export interface FeedAuditPorts {
  archive: Archive;
  history: HistoryStore;
  partitions: number;
}

/** A job's session, which has its table `corrected`. */
export interface FeedSource {
  session: Session;
  span: Span;
  segments: Segment[];
}

export interface RecomputedTarget {
  target: FeedTarget;
  subject: string;
  value: string;
  /** Of its last record; 0 if the archive has none. */
  last: Position;
  /** Its subject has a correction above the floor. */
  isCorrected: boolean;
  /** A void has ever named one of its records. */
  isNamed: boolean;
}

type Row = Activity &
  Standing & {
    ticket: string | null;
    reader: string | null;
    pos: Position | null;
    stands: boolean | null;
    isCorrected: boolean;
  };

/**
 * From scratch, the rows of every subject with a post or a follow from `checkpoint` on, or with a new correction. A full
 * run takes every subject, and the rows that history has and the archive does not.
 */
export async function* recomputeFeeds(
  ports: FeedAuditPorts,
  { session, span: { partition, cut, full }, segments }: FeedSource,
  checkpoint: Position,
): AsyncIterable<RecomputedTarget[]> {
  const { archive } = ports;
  const from = full ? 0 : checkpoint;
  const sources = withKinds(between(segments, 0, cut), ["on", "off", "erased", "void", "unvoid", ...kindsOf("post")]);
  await session.run(`CREATE OR REPLACE TEMP TABLE feed_subjects AS ${NEWLY_CORRECTED}`);
  for await (const { paths } of archive.batches(from < cut ? between(sources, from) : [])) {
    await session.run(`
      INSERT INTO feed_subjects SELECT DISTINCT subject FROM ${recordsIn(paths)}
      WHERE (${IS_FOLLOW} OR ${IS_POST}) AND pos >= ${from} AND pos < ${cut}`);
  }
  await session.load("feed_rows", ["subject", "reader"], full ? heldRows(ports, partition) : []);
  const hasAny = async (table: string) => (await session.all(`SELECT 1 FROM ${table} LIMIT 1`)).length > 0;
  const hasSubjects = await hasAny("feed_subjects");
  if (!hasSubjects && !(await hasAny("feed_rows"))) return;

  const texts = new LongTexts(session);
  try {
    // A table, since each of a query's scans of the files would hold pages of long bodies.
    await session.run(`CREATE OR REPLACE TEMP TABLE feed_records AS FROM ${recordsOrNone([])}`);
    const tickets: string[][] = [];
    for await (const { paths } of archive.batches(hasSubjects ? sources : [])) {
      for await (const page of ticketsOf(session, paths, texts)) tickets.push(...page);
      await session.run(`
        INSERT INTO feed_records BY NAME SELECT * REPLACE (CASE WHEN ${HAS_LONG_BODY} THEN NULL ELSE body END AS body)
        FROM ${recordsIn(paths)} SEMI JOIN feed_subjects USING (subject)
        WHERE pos < ${cut} AND (${OF_USER} OR ${IS_POST} OR kind IN ('void', 'unvoid'))`);
    }
    await session.load("tickets", ["pos", "ticket"], [tickets]);
    yield* foldRecords(session, texts);
  } finally {
    texts.close();
  }
}

/** File by file, since each has only so much of long bodies. */
async function* ticketsOf(session: Session, paths: string[], texts: LongTexts) {
  const isWanted = `subject IN (FROM feed_subjects) AND ${HAS_LONG_BODY}`;
  const files = await session.all<{ filename: string }>(
    `SELECT DISTINCT filename FROM ${recordsIn(paths, "filename")} WHERE ${isWanted}`,
  );
  for (const { filename } of files) {
    const rows = await session.all<{ pos: number; body: string }>(
      `SELECT pos, body FROM ${recordsIn([filename])} WHERE ${isWanted}`,
    );
    yield rows.map(({ pos, body }) => [String(pos), texts.put(body)]);
  }
}

/** Each row's records together: for a post those that begin or end it, and then its edits in the order of their times. */
function recordsSql(): string {
  const words = "(SELECT *, kind = 'on' AS is_on, ms AS since FROM follows WHERE stands IS NOT TRUE)";
  const edits = "(SELECT * REPLACE ('tally' AS kind) FROM named WHERE kind = 'post.edit' AND stands IS NOT TRUE)";
  return `
    WITH named AS NOT MATERIALIZED (FROM feed_records LEFT JOIN ${rules.voided("feed_records")} USING (subject, pos)),
    follows AS (FROM named ANTI JOIN ${rules.duplicates(`(FROM feed_records WHERE ${OF_USER})`)} USING (subject, pos) WHERE ${IS_FOLLOW}),
    states AS (SELECT subject, member, is_on AS "isOn", ms AS "latest", since FROM ${rules.members(rules.standingWords(words))})
    SELECT *, subject IN (${NEWLY_CORRECTED}) AS "isCorrected" FROM (
      SELECT ${AS_RECORD}, pos, stands, member AS reader, "isOn", "latest", since FROM follows LEFT JOIN states USING (subject, member)
      UNION ALL BY NAME
      SELECT ${AS_RECORD}, pos, stands, pos IN (SELECT pos FROM ${rules.duplicates(edits)}) AS "isResend" FROM named WHERE ${IS_POST}
      UNION ALL BY NAME SELECT subject, nullif(reader, '') AS reader FROM feed_rows
    ) LEFT JOIN (SELECT pos::BIGINT AS pos, ticket FROM tickets) USING (pos)
    ORDER BY subject, reader, CASE kind WHEN 'post.edit' THEN "time" END NULLS FIRST, pos`;
}

async function* foldRecords(session: Session, texts: LongTexts): AsyncIterable<RecomputedTarget[]> {
  let open: (Omit<RecomputedTarget, "value"> & { row: FeedRow }) | undefined;
  const close = ({ row, ...rest }: NonNullable<typeof open>): RecomputedTarget => ({ ...rest, value: row.value() });
  for await (const page of session.pages<Row>(recordsSql())) {
    const closed: RecomputedTarget[] = [];
    let bytes = 0;
    for (const stored of page) {
      const record = stored.ticket === null ? stored : { ...stored, body: texts.get(stored.ticket) };
      bytes += record.body?.length ?? 0;
      if (bytes > PAGE_BYTES && closed.length > 0) {
        yield closed.splice(0);
        bytes = 0;
      }
      const { subject, reader, pos, stands, isCorrected } = record;
      const target =
        reader === null
          ? postTarget(postIdOf(subject) ?? "")
          : followTarget(beside(subject, reader), userOf(subject) ?? "");
      if (open && open.target.key !== target.key) closed.push(close(open));
      if (open?.target.key !== target.key)
        open = { target, subject, row: new FeedRow(), last: 0, isCorrected, isNamed: false };
      if (pos === null || !targetOf(record)) continue;
      if (!stands) open.row.add(record);
      open.isNamed ||= stands !== null;
      open.last = Math.max(open.last, pos);
    }
    yield closed;
  }
  if (open) yield [close(open)];
}

async function* heldRows({ history, partitions }: FeedAuditPorts, partition: number): AsyncIterable<string[][]> {
  const isHere = ([subject = ""]: string[]): boolean => partitionOf(subject, partitions) === partition;
  for await (const keys of history.keys(ALL_POSTS)) {
    yield keys.map((key) => [postSubject(nameInEntityKey(key)), ""]).filter(isHere);
  }
  for await (const keys of history.keys(ALL_FOLLOWS)) {
    yield keys.map((key) => [userSubject(lastPart(key)), bareName(nameInEntityKey(key))]).filter(isHere);
  }
}
