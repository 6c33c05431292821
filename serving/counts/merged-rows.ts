import { groupBy, pushTo } from "../../core/collections.ts";
import { floorClock, HARMLESS_LEAD_MS } from "../../core/counts/clock-leads.ts";
import { epochsOf, isExactCopy, mergeMemberState, mergeRow, NO_ROW } from "../../core/counts/merge.ts";
import { unlessOutage } from "../../core/errors.ts";
import type { CachedTotals, HistoryCache } from "../../core/ports/history-cache.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveQuery, LiveStore, LiveView } from "../../core/ports/live-store.ts";
import type { Reason } from "../../core/shapes.ts";
import {
  correctionEntry,
  decodeLiveMemberState,
  FLOOR_CLOCK_ENTRY,
  type LiveMemberState,
} from "../../schemas/counts/live-values.ts";
import {
  type Cells,
  CORRECTED_CELL,
  partsOfMemberRow,
  rowKind,
  type StampedCells,
  subjectOfRow,
  totalCell,
  totalsRow,
  UNSURE_CELL,
  UNSURE_EVENT_CELL,
} from "../../schemas/counts/rows.ts";
import { decodeCells, decodeMemberState, ifReadable, type MemberState } from "../../schemas/history-values.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { Position } from "../../schemas/log/position.ts";
import { liveReasons } from "../freshness.ts";
import { type FetchedRow, HistoryFetcher } from "./history-fetcher.ts";
import { RecentTotals } from "./recent-totals.ts";
import { RecentWords } from "./recent-words.ts";

export interface MergedRow {
  cells: Cells;
  /** For a member row that is on, when it was turned on. */
  onSince: number | undefined;
  /** With no reasons, the row is exactly that of the log before this position. */
  position: Position;
  asOf: number | undefined;
  reasons: Reason[];
}

export interface ReadPorts {
  live: Pick<LiveStore, "readMany">;
  history: HistoryStore;
  cache: HistoryCache;
  partitions: number;
  now: () => number;
}

/** One row on its way through a read. */
interface RowRead {
  row: string;
  subject: string;
  kind: ReturnType<typeof rowKind>;
  partition: number;
  view: LiveView | undefined;
  reasons: Reason[];
  /** From history or the cache. A member row has no cells there, but a word. */
  base: (StampedCells & { word?: MemberState | undefined }) | undefined;
}

/**
 * Reads rows across the seam. Live comes first: whatever it has dropped by then, history already has. However many rows
 * there are, live and the cache are asked together once, history at most once, and the cache is filled at most once.
 */
export class MergedRows {
  private readonly ports: ReadPorts;
  private readonly fetcher: HistoryFetcher;
  private readonly recent: RecentTotals;
  private readonly words: RecentWords;
  /** Each partition's, when it was last read. */
  private readonly floors = new Map<number, Position>();

  constructor(ports: ReadPorts) {
    this.ports = ports;
    this.fetcher = new HistoryFetcher(ports.history);
    this.recent = new RecentTotals(ports.now);
    this.words = new RecentWords(ports.history);
  }

  /** `viewer`, a stored name, is given if all member rows are of that one member, who is likely to ask for more. */
  async read(rows: string[], viewer?: string): Promise<Map<string, MergedRow>> {
    const reads = [...new Set(rows)].map((row): RowRead => {
      const subject = subjectOfRow(row);
      const partition = partitionOf(subject, this.ports.partitions);
      return { row, subject, kind: rowKind(row), partition, view: undefined, reasons: [], base: undefined };
    });
    const cached = await this.readLive(reads);
    const missed = reads.filter((read) => needsHistory(read, cached) && !this.recallWord(read, viewer));
    await this.readHistory(missed, viewer);
    return new Map(reads.map((read) => [read.row, merge(read)]));
  }

  /** Gives the totals that were found without history. */
  private async readLive(reads: RowRead[]): Promise<CachedTotals> {
    const queries = new Map<number, LiveQuery>();
    const subjects = new Map<number, string[]>();
    const totals: CachedTotals = new Map();
    for (const [partition, some] of groupBy(reads, (read) => read.partition)) {
      queries.set(partition, queryFor(some));
      for (const { kind, subject } of some) {
        const recent = kind === "totals" ? this.recent.get(subject) : undefined;
        if (recent) totals.set(subject, recent);
        // Another process may have cached a newer one.
        if (kind === "totals" && (recent?.stamp ?? -1) < (this.floors.get(partition) ?? 0))
          pushTo(subjects, partition, subject);
      }
    }
    const [views, cached = []] = await Promise.all([
      unlessOutage(this.ports.live.readMany(queries)),
      subjects.size > 0 ? unlessOutage(this.ports.cache.get(subjects)) : undefined,
    ]);
    for (const [partition, { state }] of views ?? []) this.floors.set(partition, state.floor);
    for (const [subject, found] of cached) {
      if (found.stamp < (totals.get(subject)?.stamp ?? 0)) continue;
      totals.set(subject, found);
      this.recent.keep(subject, found);
    }
    const now = this.ports.now();
    for (const read of reads) {
      read.view = views?.get(read.partition);
      read.reasons = liveReasons(views, read.partition, now);
      if (read.kind !== "totals") continue;
      read.base = totals.get(read.subject);
      if (read.view && floorClock(read.view) - now > HARMLESS_LEAD_MS.days) read.reasons.push("clock-ahead");
    }
    return totals;
  }

  /** Only for a word that live has nothing on: a copy may leave out one that is off, and with it that word's time. */
  private recallWord(read: RowRead, viewer: string | undefined): boolean {
    const { kind, view, partition, row } = read;
    if (viewer === undefined || kind !== "member" || !view || view.entries.has(row)) return false;
    const kept = this.words.get(viewer, { partition, row, floor: view.state.floor });
    if (kept) read.base = readable(read, kept);
    return kept !== undefined;
  }

  private async readHistory(reads: RowRead[], viewer: string | undefined): Promise<void> {
    if (reads.length === 0) return;
    const wanted = reads.map(({ partition, row, view }) => ({ partition, row, floor: view?.state.floor ?? 0 }));
    const fills = new Map<number, CachedTotals>();
    for (const [index, fetched] of (await this.fetcher.fetch(wanted)).entries()) {
      const read = reads[index] as RowRead;
      const { row, subject, partition, view } = read;
      if (fetched.kind !== "exact") {
        read.reasons.push(fetched.kind);
        // A stale cached value is nearer the truth than none.
        if (fetched.kind === "history-missing") read.base ??= readable(read, fetched.row);
        continue;
      }
      const base = readable(read, fetched.row);
      read.base = base;
      if (base && view && viewer !== undefined && read.kind === "member")
        this.words.keep(row, fetched.row, fetched.floorSeen);
      if (!base || !view || read.kind !== "totals") continue;
      // History had everything before the floor under which the fetch began, and the row everything before its cut.
      const totals = { stamp: Math.max(base.stamp, fetched.floorSeen), cells: base.cells };
      if (base.stamp === 0 && !view.rows.has(row)) {
        this.recent.keepEmpty(subject, totals);
      } else {
        this.recent.keep(subject, totals);
        fills.set(partition, (fills.get(partition) ?? new Map()).set(subject, totals));
      }
    }
    if (viewer !== undefined && reads.some(({ kind }) => kind === "member"))
      void this.words.noteMiss(viewer, new Map(this.floors));
    if (fills.size > 0) await unlessOutage(this.ports.cache.set(fills, this.ports.partitions));
  }
}

function queryFor(reads: RowRead[]): LiveQuery {
  const rows = new Set<string>();
  const entries = new Set([FLOOR_CLOCK_ENTRY]);
  for (const { row, subject, kind } of reads) {
    if (kind === "member") entries.add(row).add(correctionEntry(subject));
    else rows.add(row);
    // A subject's totals row carries its resets, and its flag for unsure toggles.
    if (kind !== "member" && kind !== "totals") rows.add(totalsRow(subject));
  }
  return { rows: [...rows], entries: [...entries] };
}

function liveStateOf({ view, row }: RowRead): LiveMemberState | undefined {
  const entry = view?.entries.get(row);
  return entry === undefined ? undefined : decodeLiveMemberState(entry);
}

function needsHistory(read: RowRead, cached: CachedTotals): boolean {
  const { view, kind, row, subject } = read;
  if (!view) return true;
  const totals = cached.get(subject);
  const isExact = isExactCopy(totals, view);
  if (kind !== "member") return kind !== "totals" || !isExact;
  const word = liveStateOf(read);
  // Where history counts no members, it has none that is on.
  return word ? !word.sure : !isExact || totals.cells.has(totalCell(partsOfMemberRow(row).metric));
}

function readable({ kind, reasons }: RowRead, { stamp, value }: FetchedRow): RowRead["base"] {
  const base = ifReadable(() =>
    kind === "member" ? { ...NO_ROW, stamp, word: decodeMemberState(value) } : { stamp, cells: decodeCells(value) },
  );
  if (!base) reasons.push("history-damaged");
  return base;
}

function merge(read: RowRead): MergedRow {
  const { row, subject, kind, view, reasons } = read;
  const base: NonNullable<RowRead["base"]> = read.base ?? NO_ROW;
  const { checkpoint = 0, asOf = 0 } = view?.state ?? {};
  const position = Math.max(base.stamp, checkpoint);
  if (kind === "member") {
    const liveState = liveStateOf(read);
    if (liveState?.sure === false) reasons.push("toggle-unsure");
    if (view?.entries.has(correctionEntry(subject))) reasons.push("correction-pending");
    const word = mergeMemberState(base, liveState, checkpoint);
    return {
      cells: NO_ROW.cells,
      onSince: word?.on ? word.since : undefined,
      position,
      asOf: asOf || undefined,
      reasons,
    };
  }
  const totals = view?.rows.get(kind === "totals" ? row : totalsRow(subject));
  if (totals?.some(({ cells }) => cells.has(UNSURE_CELL))) reasons.push("toggle-unsure");
  if (totals?.some(({ cells }) => cells.has(UNSURE_EVENT_CELL))) reasons.push("event-unsure");
  if (totals?.some(({ cells }) => cells.has(CORRECTED_CELL))) reasons.push("correction-pending");
  // Live's totals row lists every epoch that has touched the subject.
  const cells = view && (totals || kind !== "totals") ? mergeRow(base, epochsOf(view, row)) : base.cells;
  return { cells, onSince: undefined, position, asOf: asOf || undefined, reasons };
}
