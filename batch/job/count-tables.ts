import { groupBy } from "../../core/collections.ts";
import type { CountTables, DerivedFile, Segment } from "../../schemas/commits.ts";
import { kindsOf } from "../../schemas/kinds.ts";
import type { Position } from "../../schemas/log/position.ts";
import { CHANGES, MEMBERS, TOTALS } from "../../schemas/table-columns.ts";
import { IS_POST_KIND, IS_WORD } from "../archive/archive-rows.ts";
import { between, onDays, withKinds } from "../archive/sources.ts";
import { countingRules } from "../sql/counting-rules.ts";
import type { Dialect } from "../sql/dialects.ts";
import { sqlFile } from "../sql/sql-files.ts";
import { bare, storedIn, workspaceIn } from "../sql/workspace-sql.ts";
import type { Gathering, Job } from "./job.ts";
import { dueForMerge, inSteps, sharesOf } from "./steps.ts";
import { type Recount, type Stretch, stretchOf, within } from "./survey.ts";

export const NO_TABLES: CountTables = { cut: 0, changes: [], members: [], totals: [] };

/** A larger file of a day is left as it is. */
const MAX_MERGED_DAY_ROWS = 250_000;

export interface Inputs {
  /** All of the partition's. */
  segments: Segment[];
  cut: Position;
  /** The relations of the survey's tables. */
  days: string;
  recount: (Recount & { subjects: string }) | undefined;
}

/** What some records are counted against. */
interface Against {
  struck: string;
  /** The resets that hold for them, and those that are among them. */
  resets: string;
  newResets: string;
  members: DerivedFile[];
}

/** The job: carries a partition's tables to a later cut. The files that it starts from stay as they are. */
export async function countTables(job: Job, base: CountTables, inputs: Inputs): Promise<CountTables> {
  const { segments, cut, recount } = inputs;
  let tables = recount ? await withoutSubjects(job, base, recount) : base;
  const stretch = stretchOf(segments, base.cut, cut);
  const counted = withKinds(stretch.segments, kindsOf("counted"));
  if (counted.length > 0) {
    await withDuplicates(job, { ...stretch, segments: counted }, segments, async (struck) => {
      for (const step of inSteps(counted, job.step)) {
        tables = await mergeState(job, await extend(job, tables, { ...stretch, segments: step }, inputs, struck));
        await job.endStep();
      }
    });
  }
  for (const share of recount?.segments.length ? sharesOf(recount.rows, job.step) : []) {
    tables = await countAnew(job, tables, share, inputs);
    await job.endStep();
  }
  return { ...(await mergeDays(job, tables)), cut };
}

/** Counts the records of subjects with no correction, against what the tables know of earlier ones. */
async function extend(
  job: Job,
  tables: CountTables,
  step: Stretch,
  inputs: Inputs,
  struck: string,
): Promise<CountTables> {
  const sql = (name: string, relations: Record<string, string>) => sqlFile(job.dialect, `job/${name}`, relations);
  const all = within(await job.records(step.segments), step);
  const records = inputs.recount ? `(SELECT * FROM ${all} ANTI JOIN ${inputs.recount.subjects} USING (subject))` : all;
  const resets = sql("claims", { totals: await job.read(TOTALS, tables.totals) });
  const newResets = `(SELECT * FROM ${resets} WHERE false)`;
  return count(job, tables, { ...step, records }, inputs, { struck, resets, newResets, members: tables.members });
}

/** Gives a task the duplicates of a stretch, and some from before it. `all` are its partition's segments. */
export function withDuplicates<T>(
  job: Job,
  stretch: Stretch,
  all: Segment[],
  task: (duplicates: string) => Promise<T>,
): Promise<T> {
  // The window for duplicates is a day.
  const near = stretch.segments.flatMap(({ days }) =>
    days.map(([first, last]): [number, number] => [first - 1, last + 1]),
  );
  const segments = [...new Set([...onDays(between(all, 0, stretch.to), near), ...stretch.segments])];
  const printed = (records: string): string => sqlFile(job.dialect, "job/prints", { records, to: stretch.to });
  const shared: Gathering = {
    segments,
    select: (records) => `(SELECT print FROM ${printed(records)})`,
    reduce: (prints) => `(SELECT print FROM ${prints} GROUP BY print HAVING count(*) > 1)`,
  };
  return job.gather(shared, (prints) => {
    const select = (records: string): string => `(SELECT * FROM ${printed(records)} SEMI JOIN ${prints} USING (print))`;
    return job.gather({ segments, select, reduce: countingRules(job.dialect).duplicates }, task);
  });
}

/** Counts a share of the corrected subjects from their first records. */
async function countAnew(job: Job, tables: CountTables, share: string, inputs: Inputs): Promise<CountTables> {
  const { segments, subjects } = inputs.recount as NonNullable<Inputs["recount"]>;
  const rules = countingRules(job.dialect);
  const theirs = (all: string): string =>
    `(SELECT * FROM ${all} SEMI JOIN ${subjects} USING (subject) WHERE pos < ${inputs.cut} AND ${share} AND NOT ${IS_POST_KIND})`;
  return job.gather({ segments, select: theirs }, (records) =>
    job.keep(rules.struck(records), (struck) =>
      job.keep(rules.resets(records, struck), (resets) =>
        count(job, tables, { segments, records }, inputs, { struck, resets, newResets: resets, members: [] }),
      ),
    ),
  );
}

async function count(
  job: Job,
  tables: CountTables,
  { segments, records }: { segments: Segment[]; records: string },
  { days }: Inputs,
  { struck, resets, newResets, members }: Against,
): Promise<CountTables> {
  const sql = (name: string, relations: Record<string, string>) => sqlFile(job.dialect, `job/${name}`, relations);
  const rules = countingRules(job.dialect);
  const timely = rules.timely(records, struck, resets);

  async function writeWith(standing: string, newMembers: DerivedFile[]): Promise<CountTables> {
    const counted = sql("counted", { timely, standing });
    const changes = changesOf(job.dialect, counted, days);
    const totals = sql("summed-totals", { totals: sql("totals", { counted, resets: newResets }) });
    return {
      ...tables,
      changes: [...tables.changes, ...(await job.write(CHANGES, changes))],
      totals: [...tables.totals, ...(await job.write(TOTALS, totals))],
      members: [...tables.members, ...newMembers],
    };
  }

  if (withKinds(segments, ["on", "off"]).length === 0) return writeWith(NO_WORDS, []);
  const speaking = `(SELECT subject, metric, member FROM ${records} WHERE ${IS_WORD})`;
  const known = `(SELECT * FROM ${await job.read(MEMBERS, members)} SEMI JOIN ${speaking} USING (subject, metric, member))`;
  const words = sql("words", { timely, earlier: sql("latest-members", { members: known }) });
  return job.keep(rules.standingWords(words), async (standing) =>
    writeWith(standing, await job.write(MEMBERS, rules.members(standing))),
  );
}

export const changesOf = (dialect: Dialect, counted: string, days: string): string =>
  sqlFile(dialect, "job/changes", { counted, days, workspace: workspaceIn("subject"), bare_subject: bare("subject") });

export const NO_WORDS = "(SELECT '' AS subject, CAST(0 AS BIGINT) AS pos, 0 AS change WHERE false)";

/** Writes the days of these subjects again, and the state, with no row of theirs. */
async function withoutSubjects(
  job: Job,
  tables: CountTables,
  { subjects, days }: NonNullable<Inputs["recount"]>,
): Promise<CountTables> {
  const others = (relation: string): string => `(SELECT * FROM ${relation} ANTI JOIN ${subjects} USING (subject))`;
  const changes = tables.changes.filter(({ day }) => !days.has(day));
  const affected = tables.changes.filter(({ day }) => days.has(day));
  for (const step of inSteps(affected, job.step)) {
    const isTheirs = `s.subject = ${storedIn("c.workspace", "c.subject")}`;
    const rest = `(SELECT c.* FROM ${await job.read(CHANGES, step)} c ANTI JOIN ${subjects} s ON ${isTheirs})`;
    changes.push(...(await job.write(CHANGES, rest)));
    await job.endStep();
  }
  return {
    ...tables,
    changes,
    members: await rewriteMembers(job, tables.members, others),
    totals: await rewriteTotals(job, tables.totals, others),
  };
}

type Filter = (relation: string) => string;

async function rewriteMembers(job: Job, files: DerivedFile[], kept: Filter = String): Promise<DerivedFile[]> {
  if (files.length === 0) return [];
  return job.write(
    MEMBERS,
    sqlFile(job.dialect, "job/latest-members", { members: kept(await job.read(MEMBERS, files)) }),
  );
}

async function rewriteTotals(job: Job, files: DerivedFile[], kept: Filter = String): Promise<DerivedFile[]> {
  if (files.length === 0) return [];
  return job.write(TOTALS, sqlFile(job.dialect, "job/summed-totals", { totals: kept(await job.read(TOTALS, files)) }));
}

const without = <T>(all: T[], some: T[]): T[] => all.filter((each) => !some.includes(each));

async function mergeState(job: Job, tables: CountTables): Promise<CountTables> {
  const [members, totals] = [dueForMerge(tables.members), dueForMerge(tables.totals)];
  return {
    ...tables,
    members: [...without(tables.members, members), ...(await rewriteMembers(job, members))],
    totals: [...without(tables.totals, totals), ...(await rewriteTotals(job, totals))],
  };
}

/** Late events, and runs within a day, each add a file to it. */
async function mergeDays(job: Job, tables: CountTables): Promise<CountTables> {
  const small = tables.changes.filter(({ rows }) => rows < MAX_MERGED_DAY_ROWS);
  const due = [...groupBy(small, ({ day }) => day).values()].flatMap(dueForMerge);
  const changes = without(tables.changes, due);
  for (const step of inSteps(due, job.step)) changes.push(...(await job.write(CHANGES, await job.read(CHANGES, step))));
  return { ...tables, changes };
}
