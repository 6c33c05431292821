import type { StampedCells } from "../../schemas/counts/rows.ts";

export interface CacheLimits {
  /** Beyond it the subjects that were read longest ago are forgotten. */
  maxBytes: number;
  /** How long a subject stays after it was last read. */
  keepMs: number;
}

/** By subject. Totals are exact until live's floor passes their stamp. */
export type CachedTotals = Map<string, StampedCells>;

/** History's totals of the subjects that were read lately. It may forget any of them at any time. */
export interface HistoryCache {
  /** Takes subjects by partition. Reading one counts as using it. */
  get(subjects: Map<number, string[]>): Promise<CachedTotals>;
  /** Reads without keeping a subject for longer. */
  peek(partition: number, subjects: string[]): Promise<CachedTotals>;
  /** All that it holds, in pages, in which a subject may come twice. On its way it frees those whose time is up. */
  scan(partition: number): AsyncIterable<CachedTotals>;
  remove(partition: number, subject: string): Promise<void>;
  /** Takes totals by partition. `partitions` is how many of those share the limit on bytes. */
  set(totals: Map<number, CachedTotals>, partitions: number): Promise<void>;
}
