import { LRUCache } from "lru-cache";
import type { HistoryCache } from "../../core/ports/history-cache.ts";
import type { CachedRow } from "../../schemas/live-values.ts";

const MAX_ROWS = 20_000;

/** Embedded history is on the same disk as live, so its cache stays in the process and no read has to write. */
export class MemoryCache implements HistoryCache {
  private readonly rows = new LRUCache<string, { partition: number; cached: CachedRow }>({ max: MAX_ROWS });

  async get(_partition: number, rows: string[]): Promise<Map<string, CachedRow>> {
    return found(rows, (row) => this.rows.get(row)?.cached);
  }

  async peek(_partition: number, rows: string[]): Promise<Map<string, CachedRow>> {
    return found(rows, (row) => this.rows.peek(row)?.cached);
  }

  async *rowNames(partition: number): AsyncIterable<string[]> {
    yield [...this.rows].filter(([, held]) => held.partition === partition).map(([row]) => row);
  }

  async set(partition: number, rows: Map<string, CachedRow>): Promise<void> {
    for (const [row, cached] of rows) this.rows.set(row, { partition, cached });
  }
}

function found(rows: string[], find: (row: string) => CachedRow | undefined): Map<string, CachedRow> {
  return new Map(
    rows.flatMap((row) => {
      const cached = find(row);
      return cached ? [[row, cached] as const] : [];
    }),
  );
}
