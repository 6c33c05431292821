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

export interface Jobs {
  /** Plans at each time of the schedule and performs the jobs, retrying failed ones, until the signal aborts. */
  work(nightly: NightlyWork, signal: AbortSignal): Promise<void>;
}

/** After these, a partition's work is left to the next run, which finds it unreconciled. */
export const JOB_ATTEMPTS = 5;
export const FIRST_JOB_RETRY_MS = 2000;
