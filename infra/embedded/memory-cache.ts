import type { CachedTotals, CacheLimits, HistoryCache } from "../../core/ports/history-cache.ts";
import { TextCache } from "../../core/text-cache.ts";
import type { StampedCells } from "../../schemas/counts/rows.ts";

/** Roughly what V8 takes for an entry with its map, and for each cell. */
const ENTRY_BYTES = 400;
const CELL_BYTES = 64;

interface Held {
  partition: number;
  usedAt: number;
  totals: StampedCells;
}

/** Embedded history is on the same disk as live, so its cache stays in the process and no read has to write. */
export class MemoryCache implements HistoryCache {
  private readonly held: TextCache<Held>;
  private readonly keepMs: number;
  private readonly now: () => number;

  constructor({ maxBytes, keepMs }: CacheLimits, now: () => number) {
    const sizeCalculation = ({ totals }: Held): number => ENTRY_BYTES + CELL_BYTES * totals.cells.size;
    this.held = new TextCache({ maxSize: maxBytes, sizeCalculation });
    this.keepMs = keepMs;
    this.now = now;
  }

  async get(subjects: Map<number, string[]>): Promise<CachedTotals> {
    const found = this.find([...subjects.values()].flat());
    for (const subject of found.keys()) (this.held.get(subject) as Held).usedAt = this.now();
    return found;
  }

  async peek(_partition: number, subjects: string[]): Promise<CachedTotals> {
    return this.find(subjects);
  }

  async *scan(partition: number): AsyncIterable<CachedTotals> {
    const own = [...this.held].filter(([, held]) => held.partition === partition);
    yield this.find(own.map(([subject]) => subject));
  }

  async remove(_partition: number, subject: string): Promise<void> {
    this.held.delete(subject);
  }

  async set(totalsByPartition: Map<number, CachedTotals>): Promise<void> {
    for (const [partition, some] of totalsByPartition) {
      for (const [subject, totals] of some) this.held.set(subject, { partition, usedAt: this.now(), totals });
    }
  }

  private find(subjects: string[]): CachedTotals {
    const found: CachedTotals = new Map();
    const oldest = this.now() - this.keepMs;
    for (const subject of subjects) {
      const held = this.held.peek(subject);
      if (held && held.usedAt >= oldest) found.set(subject, held.totals);
      else if (held) this.held.delete(subject);
    }
    return found;
  }
}
