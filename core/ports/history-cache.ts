import type { CachedRow } from "../../schemas/live-values.ts";

/** Recently read history rows. It may forget any of them at any time. */
export interface HistoryCache {
  /** Reading a row counts as using it. */
  get(partition: number, rows: string[]): Promise<Map<string, CachedRow>>;
  /** Reads without keeping a row cached for longer. */
  peek(partition: number, rows: string[]): Promise<Map<string, CachedRow>>;
  /** In pages. A name may come twice. */
  rowNames(partition: number): AsyncIterable<string[]>;
  set(partition: number, rows: Map<string, CachedRow>): Promise<void>;
}
