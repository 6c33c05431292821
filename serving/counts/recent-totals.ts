import { TextCache } from "../../core/text-cache.ts";
import type { StampedCells } from "../../schemas/counts/rows.ts";

const MAX_EMPTY_SUBJECTS = 100_000;
const MAX_HOT_CELLS = 300_000;
/** After this the shared cache is asked again, which is also how it learns that the subject is in use. */
const KEEP_HOT_MS = 30_000;

/** What this process has lately had of history's totals. Like any copy, one is exact until the floor passes its stamp. */
export class RecentTotals {
  private readonly now: () => number;
  /** Subjects with no events are in no store, so only this keeps them from reaching history each time. */
  private readonly empty = new TextCache<StampedCells>({ max: MAX_EMPTY_SUBJECTS });
  private readonly hot = new TextCache<{ totals: StampedCells; keptAt: number }>({ maxSize: MAX_HOT_CELLS });

  constructor(now: () => number) {
    this.now = now;
  }

  get(subject: string): StampedCells | undefined {
    const held = this.hot.get(subject);
    if (held) return Math.abs(this.now() - held.keptAt) < KEEP_HOT_MS ? held.totals : undefined;
    return this.empty.get(subject);
  }

  keep(subject: string, totals: StampedCells): void {
    // An entry itself takes about as much as six cells.
    this.hot.set(subject, { totals, keptAt: this.now() }, { size: totals.cells.size + 6 });
  }

  keepEmpty(subject: string, totals: StampedCells): void {
    this.hot.delete(subject);
    this.empty.set(subject, totals);
  }
}
