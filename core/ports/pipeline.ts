import { z } from "zod";
import { RUN_SUMMARY } from "../audit/runs.ts";
import { COUNT, TEXT, TIME } from "../shapes.ts";

export const STAGES = ["counts", "feeds", "archive", "reconcile"] as const;
export type Stage = (typeof STAGES)[number];

/** Null when its store cannot say. */
const FIGURE = COUNT.nullable();

const STAGE_STATE = z.object({
  records: FIGURE.describe("How many of the activity log it has passed. It only rises, unless the log is replaced."),
  lag: FIGURE.describe("How many it has still to pass"),
  asOf: TIME.nullable().describe("It has passed everything that reached the log before this time"),
});
export type StageState = z.infer<typeof STAGE_STATE>;

const LAST_RECONCILE = RUN_SUMMARY.omit({ deadLetters: true });
export type LastReconcile = z.infer<typeof LAST_RECONCILE>;

export const PIPELINE_STATE = z.object({
  at: TIME,
  mode: z.enum(["embedded", "cluster"]),
  spool: z.object({ bytes: FIGURE }).describe("Of this data folder"),
  log: z.object({ records: FIGURE }),
  stages: z.object(
    Object.fromEntries(STAGES.map((stage) => [stage, STAGE_STATE])) as Record<Stage, typeof STAGE_STATE>,
  ),
  lastReconcile: LAST_RECONCILE.nullable(),
  deadLetters: FIGURE.describe("Those that wait to be retried or dismissed. A server knows only those in the archive."),
  problems: z
    .array(TEXT)
    .describe(
      "Why a figure is null, a stage cannot go on, or clicks are not counted. None has an address or a secret.",
    ),
});
export type PipelineState = z.infer<typeof PIPELINE_STATE>;

export interface Pipeline {
  /** Changes nothing, and answers in a bounded time whatever is down. */
  read(): Promise<PipelineState>;
}
