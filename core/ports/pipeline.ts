export const STAGES = ["counts", "feeds", "archive", "reconcile"] as const;
export type Stage = (typeof STAGES)[number];

/** Here and below, a figure is null when its store cannot say. */
export interface StageState {
  /** How many records of the activity log it has passed. It only rises, unless the log is replaced. */
  records: number | null;
  /** How many it has still to pass. */
  lag: number | null;
  /** It has passed everything that reached the log before this time. */
  asOf: string | null;
}

export interface LastReconcile {
  run: string;
  startedAt: string;
  /** False while it runs, and if it died. Null if its plan is not known. */
  finished: boolean | null;
  durationMs: number;
  events: number;
  drift: number;
}

export interface PipelineState {
  at: string;
  mode: "embedded" | "cluster";
  /** Of this data folder. */
  spool: { bytes: number | null };
  log: { records: number | null };
  stages: Record<Stage, StageState>;
  lastReconcile: LastReconcile | null;
  /** Those that wait to be retried or dismissed. A server knows only those in the archive. */
  deadLetters: number | null;
  /** Why a figure is null, or a stage cannot go on. None has an address or a secret. */
  problems: string[];
}

export interface Pipeline {
  /** Changes nothing, and answers in a bounded time whatever is down. */
  read(): Promise<PipelineState>;
}
