export interface PartitionJob {
  run: string;
  partition: number;
  full: boolean;
  /** It also checks some of the partition's old history. */
  checks?: boolean;
}

export interface NightlyWork {
  /** Five-field cron pattern, read in `timeZone`. */
  cron: string;
  timeZone: string;
  /** How many jobs one process performs at a time. */
  atOnce: number;
  plan(): Promise<PartitionJob[]>;
  perform(job: PartitionJob): Promise<void>;
}

/** Runs a task for each name that is called, never two of one name at once. A call may be lost. */
export interface Errands {
  /** The task begins after this, even if one of the name is running now. */
  call(names: string[]): void;
  /** Whether calls may have been lost since this was last asked. */
  hasForgotten(): Promise<boolean>;
  /** Waits for the tasks that are running. */
  close(): Promise<void>;
}

/** In one process. A task that waits for a slow receiver costs little, so this many must be stuck before others wait. */
export const ERRANDS_AT_ONCE = 500;

export interface Jobs {
  /** Whether processes share their errands. Otherwise only one may run any. */
  readonly sharesErrands: boolean;
  /** `perform` must not reject. */
  openErrands(perform: (name: string) => Promise<void>): Promise<Errands>;
  /** Plans at each time of the schedule and performs the jobs, retrying failed ones, until the signal aborts. */
  work(nightly: NightlyWork, signal: AbortSignal): Promise<void>;
}

/** After these, a partition's work is left to the next run, which finds it unreconciled. */
export const JOB_ATTEMPTS = 5;
export const FIRST_JOB_RETRY_MS = 2000;
