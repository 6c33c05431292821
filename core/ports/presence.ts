/** Who is running a stage. It only divides the work: every stage stays correct when two run it at once. */
export interface Presence {
  announce(stage: string, worker: string, forMs: number): Promise<void>;
  leave(stage: string, worker: string): Promise<void>;
  /** Sorted, so that every worker sees the same order. */
  workers(stage: string): Promise<string[]>;
}
