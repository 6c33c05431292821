import type { Calendar } from "../../core/calendar.ts";
import { Halt } from "../../core/errors.ts";
import type { CountTables, Segment } from "../../schemas/commits.ts";
import type { Day } from "../../schemas/counts/rows.ts";
import { offsetOf } from "../../schemas/log/position.ts";
import { DAYS, SUBJECTS } from "../../schemas/table-columns.ts";
import { countTables, type Inputs } from "./count-tables.ts";
import { makeRows, newRowTables, type Output, type Touching } from "./history-rows.ts";
import type { Job } from "./job.ts";
import type { Span } from "./span.ts";
import { type Recount, type Stretch, type Summary, Survey, stretchOf } from "./survey.ts";
import { type JobPlace, type JobPorts, withJob } from "./with-job.ts";

export interface RunPorts extends JobPorts {
  calendar: Calendar;
  now: () => number;
}

export interface JobOrder {
  span: Span;
  segments: Segment[];
  /** The tables to go on from. */
  base: CountTables;
  /** Old records, whose rows are to be made as well. */
  checked?: Stretch | undefined;
}

export interface JobResult {
  summary: Summary;
  tables: CountTables;
  /** The rows of the span, and those of the checked records that are not among them. */
  output: Output;
  checked: Output | undefined;
}

/** Counts a span into the tables, and makes the rows of history that it touches. It calls no store but the archive. */
export async function runJob(ports: RunPorts, place: JobPlace, order: JobOrder): Promise<JobResult> {
  const { span, segments, base, checked } = order;
  const { floor, cut } = span;
  const { session } = place;
  const survey = await Survey.begin(session, ports);
  const summary = await survey.summary(stretchOf(segments, span.full ? 0 : floor, cut), floor);
  if (summary.lastCut !== cut) throw foreignArchive(span);
  // The tables are ahead of the floor after a run that died, and behind it if they are from a backup.
  const unpublished = stretchOf(segments, Math.min(base.cut, floor), cut);
  const days = await survey.daysOf(unpublished);
  const checkedDays = checked && (await survey.daysOf(checked));
  await survey.findCorrected(unpublished, floor);
  const recount = await survey.recount(segments, cut);
  await survey.loadDays();

  const followsFloor = !span.full && base.cut === floor;
  const output = { session, span, followsFloor, madeAt: ports.now(), ...(await newRowTables(session, "made")) };
  // So a quiet partition starts no Spark.
  if (days.size + (checkedDays?.size ?? 0) === 0 && !recount) {
    return { summary, output, tables: { ...base, cut }, checked: undefined };
  }
  return withJob(ports, place, async (job) => {
    const inputs = await inputsOf(job, { segments, cut }, recount);
    const tables = await countTables(job, base, inputs);
    const before = followsFloor ? base : undefined;
    const request = { tables, before, floor, days: inputs.days, calendar: ports.calendar, now: output.madeAt };
    await makeRows(job, request, touchingOf(unpublished, days, inputs.recount), output);
    if (!checked || !checkedDays) return { summary, output, tables, checked: undefined };
    const old = { ...output, followsFloor: false, ...(await newRowTables(session, "checked")) };
    await makeRows(job, { ...request, before: undefined }, touchingOf(checked, checkedDays), old);
    await session.run(`DELETE FROM ${old.rows} WHERE name IN (SELECT name FROM ${output.rows})`);
    return { summary, output, tables, checked: old };
  });
}

/** Counts some subjects anew, after their records have been rewritten. `rewritten` has each `subject`, with the `ms` that it had. */
export async function recountTables(
  ports: RunPorts,
  place: JobPlace,
  { segments, base, rewritten }: { segments: Segment[]; base: CountTables; rewritten: string },
): Promise<CountTables> {
  const survey = await Survey.begin(place.session, ports);
  const formerDays = await survey.addCorrected(rewritten);
  const recount = await survey.recount(segments, base.cut);
  if (!recount) return base;
  for (const day of formerDays) recount.days.add(day);
  await survey.loadDays();
  return withJob(ports, place, async (job) =>
    countTables(job, base, await inputsOf(job, { segments, cut: base.cut }, recount)),
  );
}

async function inputsOf(job: Job, known: Pick<Inputs, "segments" | "cut">, recount: Recount | undefined) {
  return {
    ...known,
    days: await job.borrow("days", DAYS),
    recount: recount && { ...recount, subjects: await job.borrow("corrected", SUBJECTS) },
  };
}

/** The records of a stretch, and the earlier ones of the subjects that were counted anew. */
function touchingOf(stretch: Stretch, days: Set<Day>, recount?: Inputs["recount"]): Touching {
  const isRecounted = recount ? `subject IN (SELECT subject FROM ${recount.subjects})` : "false";
  return {
    segments: [...new Set([...(recount?.segments ?? []), ...stretch.segments])],
    where: `pos < ${stretch.to} AND (pos >= ${stretch.from} OR ${isRecounted})`,
    days: new Set([...days, ...(recount?.days ?? [])]),
  };
}

function foreignArchive({ partition, cut }: Span): Halt {
  return new Halt(
    "archive-foreign",
    `The archive and the log differ at offset ${offsetOf(cut) - 1} of partition ${partition}. ` +
      "Check that TALLYHOUSE_ARCHIVE is not another installation's.",
  );
}
