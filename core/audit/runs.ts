import { z } from "zod";
import { bareName, DEFAULT_WORKSPACE, workspaceOf } from "../../schemas/access/workspace-names.ts";
import { COUNT, countsOf, named, TEXT, TIME } from "../shapes.ts";

/** What reconciles report. */

export const POSITION = named("Position", z.object(countsOf("generation", "offset")));

const VALUE = z.union([z.number(), TEXT]);
const DIFFERENCE = named(
  "Correction",
  z.object({
    workspace: TEXT.optional().describe("Its id. Absent for `default`."),
    subject: TEXT,
    value: TEXT.describe("The row's and the cell's names, such as `T click` or `D 2026-03-01 click country BR`"),
    served: VALUE,
    correct: VALUE,
  }),
);
export type Difference = z.infer<typeof DIFFERENCE>;

/** How a difference names a stored subject. */
export function namesOfSubject(stored: string): Pick<Difference, "workspace" | "subject"> {
  const workspace = workspaceOf(stored);
  return { ...(workspace !== DEFAULT_WORKSPACE && { workspace }), subject: bareName(stored) };
}

const CORRECTIONS = { corrections: z.array(DIFFERENCE) };
const OUTCOME = { run: TEXT, ...countsOf("events", "drift"), deadLetters: COUNT.describe("Since the run before") };
const TIMED = { ...OUTCOME, startedAt: TIME, durationMs: z.number() };

export const RECONCILED = z.object({ ...OUTCOME, ...CORRECTIONS });
export type Reconciled = z.infer<typeof RECONCILED>;

/** Kept in the archive for each run and partition, once the floor has moved. */
const REPORT = z
  .object({
    version: z.literal(1),
    ...TIMED,
    partition: COUNT,
    full: z.boolean(),
    from: POSITION,
    to: POSITION,
    liveCompared: z.boolean(),
    ...CORRECTIONS,
  })
  .partial({ deadLetters: true });
export type PartitionReport = z.infer<typeof REPORT>;

/** The drift that one attempt at a partition has found so far. It is kept in the archive, since the attempt may die. */
const ATTEMPT = z.object({
  ...countsOf("partition", "drift"),
  startedAt: TIME,
  error: z.object({ code: TEXT, message: TEXT }).optional().describe("Why it failed"),
  ...CORRECTIONS,
});
export type Attempt = z.infer<typeof ATTEMPT>;

export const RUN_SUMMARY = z.object({
  ...TIMED,
  finished: z
    .boolean()
    .nullable()
    .describe("False while it runs, and if it died. Null for a run without a plan that did not do every partition."),
});

const runWith = <Report extends z.ZodType, Tried extends z.ZodType>(report: Report, attempt: Tried) =>
  RUN_SUMMARY.extend({
    planned: z.array(COUNT).nullable().describe("The partitions that it set out to do"),
    partitions: z.array(report).describe("Those that are done"),
    attempts: z
      .array(attempt)
      .describe("Those that found drift or failed, and have not finished. The run's `drift` includes theirs."),
  });

export const RUN = named("Run", runWith(REPORT, ATTEMPT));
export type Run = z.infer<typeof RUN>;

export const LISTED_RUN = runWith(REPORT.omit({ corrections: true }), ATTEMPT.omit({ corrections: true }));
export type ListedRun = z.infer<typeof LISTED_RUN>;
