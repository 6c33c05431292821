import { groupBy } from "../core/collections.ts";
import { Outage, unlessOutage } from "../core/errors.ts";
import { epochsOf, mergeRow, NO_ROW } from "../core/merge.ts";
import type { HistoryCache } from "../core/ports/history-cache.ts";
import type { HistoryStore } from "../core/ports/history-store.ts";
import type { LiveState, LiveStore, LiveView } from "../core/ports/live-store.ts";
import { decodeCells, UnreadableValue } from "../schemas/history-values.ts";
import type { CachedRow } from "../schemas/live-values.ts";
import { partitionOf } from "../schemas/partitioner.ts";
import type { Position } from "../schemas/position.ts";
import { type Cells, rowKind, subjectOfRow, totalsRow, UNSURE_CELL } from "../schemas/rows.ts";
import { HistoryFetcher } from "./history-fetcher.ts";

/** Why an answer may be wrong. */
export type Reason =
  | "live-unavailable"
  | "catching-up"
  | "history-unavailable"
  | "history-missing"
  | "history-damaged"
  | "toggle-unsure"
  | "write-not-seen";

export interface MergedRow {
  cells: Cells;
  /** With no reasons, the cells are exactly those of the log before this position. */
  position: Position;
  asOf: number | undefined;
  reasons: Reason[];
}

export interface ReadPorts {
  live: LiveStore;
  history: HistoryStore;
  cache: HistoryCache;
  partitions: number;
}

/** One row on its way through a read. */
interface Reading {
  row: string;
  partition: number;
  view: LiveView | undefined;
  reasons: Reason[];
  base?: CachedRow | undefined;
}

/** Reads rows across the seam. Live comes first: whatever it has dropped by then, history already has. */
export class MergedRows {
  private readonly ports: ReadPorts;
  private readonly fetcher: HistoryFetcher;

  constructor(ports: ReadPorts) {
    this.ports = ports;
    this.fetcher = new HistoryFetcher(ports.history);
  }

  async read(rows: string[]): Promise<Map<string, MergedRow>> {
    const byPartition = groupBy(new Set(rows), (row) => partitionOf(subjectOfRow(row), this.ports.partitions));
    const readings = (
      await Promise.all([...byPartition].map(([partition, names]) => this.readLive(partition, names)))
    ).flat();
    await this.readHistory(readings.filter(({ base, view }) => !base || !view || base.floorSeen < view.state.floor));
    return new Map(readings.map((reading) => [reading.row, merge(reading)]));
  }

  private async readLive(partition: number, rows: string[]): Promise<Reading[]> {
    // A subject's totals row carries its resets, and its flag for unsure toggles.
    const flagged = [...new Set([...rows, ...rows.map((row) => totalsRow(subjectOfRow(row)))])];
    const totals = rows.filter((row) => rowKind(row) === "totals");
    const [view, cached] = await Promise.all([
      this.ports.live
        .read(partition, { rows: flagged })
        .catch((error) => (error instanceof Outage ? error : Promise.reject(error))),
      totals.length > 0 ? unlessOutage(this.ports.cache.get(partition, totals)) : undefined,
    ]);
    if (view instanceof Outage)
      return rows.map((row) => ({ row, partition, view: undefined, reasons: ["live-unavailable"] }));
    return rows.map((row) => ({ row, partition, view, reasons: liveReasons(view, row), base: cached?.get(row) }));
  }

  private async readHistory(readings: Reading[]): Promise<void> {
    const wanted = readings.map(({ partition, row, view }) => ({ partition, row, floor: view?.state.floor ?? 0 }));
    const fills: Reading[] = [];
    for (const [index, fetched] of (await this.fetcher.fetch(wanted)).entries()) {
      const reading = readings[index] as Reading;
      if (fetched.kind === "exact") {
        reading.base = fetched.row;
        if (isWorthCaching(reading)) fills.push(reading);
      } else {
        // A stale cached value is nearer the truth than none.
        if (fetched.kind === "history-missing") reading.base ??= fetched.row;
        reading.reasons.push(fetched.kind);
      }
    }
    const stores = [...groupBy(fills, ({ partition }) => partition)].map(([partition, filled]) =>
      unlessOutage(this.ports.cache.set(partition, new Map(filled.map(({ row, base }) => [row, base as CachedRow])))),
    );
    await Promise.all(stores);
  }
}

function liveReasons(view: LiveView | undefined, row: string): Reason[] {
  if (!view || view.state.checkpoint < view.state.catchUpTo) return ["catching-up"];
  const totals = view.rows.get(totalsRow(subjectOfRow(row)));
  return totals?.some(({ cells }) => cells.has(UNSURE_CELL)) ? ["toggle-unsure"] : [];
}

/** Subjects with no events are stored nowhere. */
function isWorthCaching({ row, view, base }: Reading): boolean {
  return view !== undefined && rowKind(row) === "totals" && (base?.stamp !== 0 || view.rows.has(row));
}

function merge({ row, view, base, reasons }: Reading): MergedRow {
  let stored = NO_ROW;
  try {
    if (base) stored = { stamp: base.stamp, cells: decodeCells(base.value) };
  } catch (error) {
    if (!(error instanceof UnreadableValue)) throw error;
    reasons.push("history-damaged");
  }
  const state: Partial<LiveState> = view?.state ?? {};
  return {
    cells: mergeRow(stored, view && epochsOf(view, row)),
    position: Math.max(stored.stamp, state.checkpoint ?? 0),
    asOf: state.asOf || undefined,
    reasons,
  };
}
