import { floorProof } from "../../core/counts/floor.ts";
import { unlessOutage } from "../../core/errors.ts";
import { isProved } from "../../core/history-proof.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { boundedQueue } from "../../core/queue.ts";
import { floorKey, rowKey } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";

/** A cold cache must not flood history. Beyond these a read is answered without it, as partial. */
const FETCHES = { running: 8, waiting: 1000 };

export interface WantedRow {
  partition: number;
  row: string;
  /** Live's floor when the read began. */
  floor: Position;
}

/** Stamp 0 and a cleared value if history has no such row. */
export type FetchedRow = Omit<HistoryRow, "key">;

export type Fetched =
  | { kind: "exact"; row: FetchedRow; floorSeen: Position }
  /** History answered, but does not reach the floor: it was wiped, or restored from a backup. */
  | { kind: "history-missing"; row: FetchedRow }
  | { kind: "history-unavailable" };

/** Undefined if history cannot answer. */
type Fetch = Promise<Map<string, Fetched> | undefined>;

/** Reads history rows for many readers at once, and lets them share a fetch that is under way. */
export class HistoryFetcher {
  private readonly history: HistoryStore;
  private readonly queue = boundedQueue(FETCHES, "Too many reads are waiting for history.");
  private readonly underWay = new Map<string, { floor: Position; fetch: Fetch }>();

  constructor(history: HistoryStore) {
    this.history = history;
  }

  /** In the order asked. */
  fetch(wanted: WantedRow[]): Promise<Fetched[]> {
    // A fetch that began under a lower floor may have missed events that live has dropped since.
    const unshared = wanted.filter(({ row, floor }) => (this.underWay.get(row)?.floor ?? -1) < floor);
    if (unshared.length > 0) this.start(unshared);
    return Promise.all(
      wanted.map(async ({ row }) => (await this.underWay.get(row)?.fetch)?.get(row) ?? { kind: "history-unavailable" }),
    );
  }

  private start(wanted: WantedRow[]): void {
    const fetch: Fetch = unlessOutage(this.queue(() => this.read(wanted))).finally(() => {
      for (const { row } of wanted) if (this.underWay.get(row)?.fetch === fetch) this.underWay.delete(row);
    });
    for (const { row, floor } of wanted) this.underWay.set(row, { floor, fetch });
  }

  private async read(wanted: WantedRow[]): Fetch {
    const keys = wanted.map(({ partition, row }) => rowKey(partition, row));
    const floors = [...new Set(wanted.map(({ partition }) => floorKey(partition)))];
    const stored = await this.history.get(keys, floors);
    return new Map(
      wanted.map(({ partition, row, floor }, index) => {
        const { stamp = 0, value = CLEARED } = stored.get(keys[index] as string) ?? {};
        const kind = isProved(stored, floorProof(partition, floor)) ? "exact" : "history-missing";
        return [row, { kind, row: { stamp, value }, floorSeen: floor }];
      }),
    );
  }
}
