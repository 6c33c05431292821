import { addDays, bucketOf, type Calendar } from "../../core/calendar.ts";
import { groupBy } from "../../core/collections.ts";
import { BUCKET_BOARDS_KEEP_MS, DAYS_IN_WEEK } from "../../core/counts/boards.ts";
import { DIMENSIONS } from "../../schemas/activity.ts";
import type { CountTables, DayFile, Segment } from "../../schemas/commits.ts";
import {
  boardName,
  botsCell,
  bucketCell,
  claimCell,
  type Day,
  dayRow,
  dayTotalCell,
  memberRow,
  otherCell,
  rankCell,
  totalCell,
  totalsRow,
  valueCell,
  visitorsRow,
} from "../../schemas/counts/rows.ts";
import type { Position } from "../../schemas/log/position.ts";
import { CHANGES, MEMBERS, TOTALS } from "../../schemas/table-columns.ts";
import { IS_TALLY } from "../archive/archive-rows.ts";
import { withKinds } from "../archive/sources.ts";
import type { Session } from "../sql/engine.ts";
import { sqlFile } from "../sql/sql-files.ts";
import { jsonEscaped, jsonNameFrom, literal, nameFrom } from "../sql/sql-text.ts";
import { storedIn } from "../sql/workspace-sql.ts";
import type { Job } from "./job.ts";
import type { Span } from "./span.ts";
import { inSteps, rowsIn, sharesOf } from "./steps.ts";

/** Day totals are kept this far back, for readers whose clocks are behind. */
const DAYS_OF_TOTALS_KEPT = 2;

/** DuckDB cannot spill the texts of a day's rows while it builds them, so each takes as much memory as so many records. */
const DAY_ROW_WEIGHT = 10;

/** What the files of `rows/` need to know of the stored names. */
const NAMES = {
  stored_subject: storedIn("workspace", "subject"),
  tally_dimensions: DIMENSIONS.map((by) => `CASE WHEN ${IS_TALLY} THEN ${by} END AS ${by}`).join(", "),
  dimension: `CASE ${DIMENSIONS.map((by) => `WHEN ${by} IS NOT NULL THEN ${literal(by)}`).join(" ")} END`,
  dimension_sets: DIMENSIONS.map((by) => `(${by})`).join(", "),
  totals_row: nameFrom(totalsRow, "subject"),
  day_row: nameFrom(dayRow, "subject", "day"),
  visitors_row: nameFrom(visitorsRow, "subject", "day"),
  member_row: nameFrom(memberRow, "subject", "metric", "member"),
  board_name: nameFrom(boardName, "kind", "metric", "slot"),
  total_cell: jsonNameFrom(totalCell, "metric"),
  bots_cell: jsonNameFrom(botsCell, "metric"),
  claim_cell: jsonNameFrom(claimCell, "metric"),
  day_total_cell: jsonNameFrom(dayTotalCell, "metric", "day"),
  bucket_cell: jsonNameFrom(bucketCell, "metric", "bucket"),
  value_cell: jsonNameFrom(valueCell, "metric", "dimension", jsonEscaped("value")),
  other_cell: jsonNameFrom(otherCell, "metric", "dimension"),
  rank_cell: jsonNameFrom(rankCell, "metric", "visitor_register", "visitor_rank"),
};

/** The first day of which a totals row has a total. */
export const firstDayOfTotals = (calendar: Calendar, now: number): Day =>
  addDays(calendar.dayOf(now), -DAYS_OF_TOTALS_KEPT);

/** Records, for the rows that they have a part in. */
export interface Touching {
  segments: Segment[];
  /** A condition on the segments' records. */
  where: string;
  days: Set<Day>;
}

export interface RowsRequest {
  tables: CountTables;
  /** The tables at the floor, if they are known. */
  before: CountTables | undefined;
  floor: Position;
  /** The relation of the survey's table. */
  days: string;
  calendar: Calendar;
  now: number;
}

/** The names of two tables of the session. */
export interface MadeRows {
  rows: string;
  boards: string;
}

/** What a job has made for history. */
export interface Output extends MadeRows {
  session: Session;
  span: Span;
  madeAt: number;
  /** History holds what each row `was`. */
  followsFloor: boolean;
}

export async function newRowTables(session: Session, name: string): Promise<MadeRows> {
  const made = { rows: `${name}_rows`, boards: `${name}_boards` };
  await session.run(`
    CREATE TEMP TABLE ${made.rows} (name VARCHAR, value VARCHAR, was VARCHAR, is_fresh BOOLEAN);
    CREATE TEMP TABLE ${made.boards} (name VARCHAR, subject VARCHAR, score BIGINT, was BIGINT)`);
  return made;
}

/** The job's second half: the rows of history that some records have a part in, each as the tables say. */
export async function makeRows(job: Job, request: RowsRequest, touching: Touching, into: MadeRows): Promise<void> {
  if (touching.days.size === 0) return;
  const { tables, before, floor, days, calendar, now } = request;
  const sql = (name: string, more: Record<string, string | number | boolean>): string =>
    sqlFile(job.dialect, `rows/${name}`, { ...NAMES, floor, ...more });
  const seriesOf = async (files: DayFile[]) => sql("series", { changes: await job.read(CHANGES, files) });
  const filesOn = (test: (day: Day) => boolean): DayFile[] => tables.changes.filter(({ day }) => test(day));
  const deliverCells = (cells: string): Promise<void> => job.deliver(sql("counter-rows", { cells }), into.rows);

  async function makeDays(touched: string): Promise<void> {
    const files = groupBy(tables.changes, ({ day }) => day);
    const sized = [...touching.days].sort().map((day) => ({ day, rows: rowsIn(files.get(day) ?? []) }));
    for (const step of inSteps(sized, job.step)) {
      const series = await seriesOf(step.flatMap(({ day }) => files.get(day) ?? []));
      const isOnDays = `day BETWEEN '${step[0]?.day}' AND '${step.at(-1)?.day}'`;
      const weight = DAY_ROW_WEIGHT * (await job.weigh(`(SELECT * FROM ${touched} WHERE ${isOnDays})`));
      for (const share of sharesOf(Math.max(rowsIn(step), weight), job.step)) {
        await deliverCells(
          sql("day-cells", { series, touched: `(SELECT * FROM ${touched} WHERE ${isOnDays} AND ${share})` }),
        );
      }
      await job.endStep();
    }
  }

  async function makeTotals(touched: string): Promise<void> {
    const firstDay = firstDayOfTotals(calendar, now);
    const relations = {
      totals: await job.read(TOTALS, tables.totals),
      totals_before: await job.read(TOTALS, before?.totals ?? []),
      recent: await seriesOf(filesOn((day) => day >= firstDay)),
    };
    for (const share of sharesOf(Math.min(rowsIn(touching.segments), rowsIn(tables.totals)), job.step)) {
      await deliverCells(sql("totals-cells", { ...relations, touched: `(SELECT * FROM ${touched} WHERE ${share})` }));
    }
  }

  async function makeMembers(touched: string): Promise<void> {
    const valuesIn = async (of: CountTables | undefined): Promise<string> => {
      const members = `(SELECT * FROM ${await job.read(MEMBERS, of?.members ?? [])} SEMI JOIN ${touched} USING (subject, metric, member))`;
      return sql("member-values", { members: sqlFile(job.dialect, "job/latest-members", { members }) });
    };
    const values = { after: await valuesIn(tables), before: await valuesIn(before) };
    await job.deliver(sql("member-rows", { ...values, touched, follows_floor: before !== undefined }), into.rows);
  }

  async function makeBoards(): Promise<void> {
    const firstDay = addDays(calendar.dayOf(now), -DAYS_IN_WEEK);
    const files = filesOn((day) => day >= firstDay && touching.days.has(day));
    const first_bucket = bucketOf(now - BUCKET_BOARDS_KEEP_MS);
    if (files.length > 0)
      await job.deliver(sql("boards", { series: await seriesOf(files), first_bucket }), into.boards);
  }

  const { segments, where } = touching;
  const inParts = (name: string) => (all: string) =>
    sql(name, { records: `(SELECT * FROM ${all} WHERE ${where})`, days });
  await job.gather({ segments, select: inParts("touched-days") }, async (touched) => {
    await makeDays(touched);
    await makeTotals(touched);
  });
  const withWords = withKinds(segments, ["on", "off"]);
  if (withWords.length > 0) await job.gather({ segments: withWords, select: inParts("touched-members") }, makeMembers);
  await makeBoards();
}
