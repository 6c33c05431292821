import { isBehind } from "../core/calendar.ts";
import { floorProof } from "../core/counts/floor.ts";
import { unlessOutage } from "../core/errors.ts";
import { isProved } from "../core/history-proof.ts";
import type { HistoryRow, HistoryStore } from "../core/ports/history-store.ts";
import type { LiveView } from "../core/ports/live-store.ts";
import type { Freshness, Reason } from "../core/shapes.ts";
import { floorKey } from "../schemas/history-keys.ts";

/** What one part of a read contributes to that. */
export interface Seen {
  asOf: number | undefined;
  reasons: Reason[];
}

/** By partition. Undefined if live did not answer. */
export type Views = Map<number, LiveView> | undefined;

let lastAsOf = { time: -1, text: "" };

export function freshnessOf(parts: Seen[], more: Reason[] = []): Freshness {
  let time = parts[0]?.asOf;
  const reasons: Reason[] = [];
  for (const part of parts) {
    time = time === undefined || part.asOf === undefined ? undefined : Math.min(time, part.asOf);
    for (const reason of part.reasons) if (!reasons.includes(reason)) reasons.push(reason);
  }
  for (const reason of more) if (!reasons.includes(reason)) reasons.push(reason);
  // The subjects of a page mostly share it, and formatting it costs more than merging a row.
  if (time !== undefined && time !== lastAsOf.time) lastAsOf = { time, text: new Date(time).toISOString() };
  return { asOf: time === undefined ? null : lastAsOf.text, partial: reasons.length > 0, reasons };
}

export const seenIn = ({ asOf, reasons }: Freshness): Seen => ({ asOf: asOf ? Date.parse(asOf) : undefined, reasons });

export function liveReasons(views: Views, partition: number, now: number): Reason[] {
  if (!views) return ["live-unavailable"];
  const state = views.get(partition)?.state;
  if (!state || state.checkpoint < state.catchUpTo) return ["catching-up"];
  return isBehind(state.asOf, now) ? ["behind"] : [];
}

/** For a read that has asked live and has scanned history: fetches `keys`, and says how far both can be trusted. */
export async function vouchFor(
  { history, now }: { history: HistoryStore; now: () => number },
  views: Views,
  partitions: number[],
  keys: string[] = [],
): Promise<{ seen: Seen[]; rows: Map<string, HistoryRow> }> {
  const rows = await unlessOutage(history.get(keys, partitions.map(floorKey)));
  const seen = partitions.map((partition): Seen => {
    const state = views?.get(partition)?.state;
    const reasons = liveReasons(views, partition, now());
    if (!rows) reasons.push("history-unavailable");
    else if (!isProved(rows, floorProof(partition, state?.floor ?? 0))) reasons.push("history-missing");
    return { asOf: state?.asOf || undefined, reasons };
  });
  return { seen, rows: rows ?? new Map() };
}
