import type { Difference } from "../../core/audit/runs.ts";
import { addDays, type Calendar } from "../../core/calendar.ts";
import { floorProof } from "../../core/counts/floor.ts";
import { epochsOf, isExactCopy } from "../../core/counts/merge.ts";
import { Outage } from "../../core/errors.ts";
import { isProved } from "../../core/history-proof.ts";
import type { HistoryCache } from "../../core/ports/history-cache.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveStore } from "../../core/ports/live-store.ts";
import { type Cells, type Day, metricResetBy, rowKind, subjectOfRow, totalsRow } from "../../schemas/counts/rows.ts";
import { floorKey, partitionRows, rowKey, rowOfKey, subjectRows } from "../../schemas/history-keys.ts";
import type { Facts } from "../reconcile/gather-facts.ts";
import { type RecomputedRow, recompute } from "../reconcile/recompute.ts";
import type { Span } from "../reconcile/survey.ts";
import type { Session } from "../sql/engine.ts";
import { auditIndexes, type MemberValues } from "./index-rows.ts";
import { judgeRow } from "./judge-row.ts";

/** Day totals are kept this far back, for readers whose clocks are behind. */
const DAYS_OF_TOTALS_KEPT = 2;

export interface AuditPorts {
  live: LiveStore;
  history: HistoryStore;
  cache: HistoryCache;
  calendar: Calendar;
  now: () => number;
}

export interface AuditedPage {
  writes: HistoryRow[];
  differences: Difference[];
  /** The subjects of the written rows that readers have in the cache. */
  hotSubjects: string[];
  /** What the boards are made from. */
  counters: Map<string, Cells>;
  /** False if live had not reached the cut, so that its counts were not compared. */
  liveCompared: boolean;
}

/** Recomputes a span and sets it against the stores. It changes nothing; reconcile publishes what it gives. */
export async function* audit(
  ports: AuditPorts,
  session: Session,
  span: Span,
  facts: Facts,
): AsyncIterable<AuditedPage> {
  const firstDay = addDays(ports.calendar.dayOf(ports.now()), -DAYS_OF_TOTALS_KEPT);
  for await (const page of recompute(session, facts, heldRows(ports, span, facts))) {
    yield await auditPage(ports, span, page, firstDay);
  }
}

/** Rows that the stores have and the archive may not. */
async function* heldRows(
  { live, cache, history }: AuditPorts,
  { partition, cut, full }: Span,
  { resetSubjects }: Facts,
): AsyncIterable<string[]> {
  const view = await live.read(partition, {});
  for (const epoch of view?.state.epochs ?? []) {
    if (epoch < cut) yield* live.rowNames(partition, epoch);
  }
  for await (const copies of cache.scan(partition)) {
    yield [...copies].filter(([, copy]) => view && isExactCopy(copy, view)).map(([subject]) => totalsRow(subject));
  }
  const ranges = full ? [partitionRows(partition)] : resetSubjects.map((subject) => subjectRows(partition, subject));
  for (const range of ranges) {
    for await (const keys of history.keys(range)) {
      yield keys.map(rowOfKey).filter((row) => isAudited(row, full));
    }
  }
}

/** A run that is not full knows only the members that it has new words of. */
function isAudited(row: string, full: boolean): boolean {
  return rowKind(row) !== "unknown" && (full || rowKind(row) !== "member");
}

async function auditPage(ports: AuditPorts, span: Span, page: RecomputedRow[], firstDay: Day): Promise<AuditedPage> {
  const { partition, cut } = span;
  const names = page.map(({ row }) => row);
  const keys = names.map((row) => rowKey(partition, row));
  // In the order of any read: live, then history.
  const rows = new Set(names.filter((row) => rowKind(row) !== "member"));
  for (const { row, parts } of page) {
    if (parts.some(({ cell }) => metricResetBy(cell) !== undefined)) rows.add(totalsRow(subjectOfRow(row)));
  }
  const view = await ports.live.read(partition, { rows: [...rows] });
  const cached = await ports.cache.peek(partition, names.filter((row) => rowKind(row) === "totals").map(subjectOfRow));
  const stored = await ports.history.get(keys, [floorKey(partition)]);
  if (!span.full && !isProved(stored, floorProof(partition, span.floor))) throw historyLost(partition);

  const caughtUp = view && view.state.checkpoint >= cut ? view : undefined;
  const audited: AuditedPage = {
    writes: [],
    differences: [],
    hotSubjects: [],
    counters: new Map(),
    liveCompared: !!caughtUp,
  };
  const members: MemberValues[] = [];
  for (const [index, recomputed] of page.entries()) {
    const key = keys[index] as string;
    const { row } = recomputed;
    const copy = rowKind(row) === "totals" ? cached.get(subjectOfRow(row)) : undefined;
    const held = {
      stored: stored.get(key),
      cached: caughtUp && isExactCopy(copy, caughtUp) ? copy : undefined,
      epochs: caughtUp && epochsOf(caughtUp, row).filter(({ epoch }) => epoch < cut),
    };
    const { write, value, cells, differences } = judgeRow(recomputed, held, span, firstDay);
    if (write !== undefined) audited.writes.push({ key, stamp: cut, value: write });
    if (write !== undefined && copy) audited.hotSubjects.push(subjectOfRow(row));
    // Also for a row of a later cut: the run that wrote it may have died before it got to the indexes and the boards.
    const isNew = write !== undefined || (held.stored?.stamp ?? 0) > cut;
    if (rowKind(row) === "member") members.push({ row, stored: held.stored?.value, value, isNew });
    else if (cells) audited.counters.set(row, cells);
    audited.differences.push(...differences);
  }
  const indexes = await auditIndexes(ports.history, span, members);
  return {
    ...audited,
    writes: [...indexes.writes, ...audited.writes],
    differences: [...audited.differences, ...indexes.differences],
  };
}

export function historyLost(partition: number): Outage {
  return new Outage("history-missing", `History lost partition ${partition} during the run. Run it again.`);
}
