import type { Screened } from "../../core/counts/duplicates.ts";
import { floorProof } from "../../core/counts/floor.ts";
import { mergeRow } from "../../core/counts/merge.ts";
import { unlessOutage } from "../../core/errors.ts";
import { readProved } from "../../core/history-proof.ts";
import { CLAIM_LEEWAY_MS } from "../../core/limits.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveStore, LiveView } from "../../core/ports/live-store.ts";
import { type Activity, CLAIM_BODIES, isClaim, isCounted, isToggleEvent } from "../../schemas/activity.ts";
import { correction } from "../../schemas/counts/corrections.ts";
import { LATEST_CLAIM_ENTRY } from "../../schemas/counts/live-values.ts";
import {
  type Cells,
  CORRECTED_CELL,
  claimCell,
  totalCell,
  totalsRow,
  UNSURE_CELL,
  UNSURE_EVENT_CELL,
} from "../../schemas/counts/rows.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { CLEARED, decodeCells, ifReadable } from "../../schemas/history-values.ts";

interface Stores {
  live: LiveStore;
  history: HistoryStore;
}

const DOUBTS = [UNSURE_CELL, UNSURE_EVENT_CELL, CORRECTED_CELL];

/**
 * Keeps what belongs to an alias's earlier link from its next. Late events are dropped. Members that are still on are
 * left to the next reconcile, as a correction. Undefined if live has moved on since the view.
 */
export async function screenReused(
  stores: Stores,
  { partition, arrivalOf }: { partition: number; arrivalOf: (record: Activity) => number },
  view: LiveView,
  screened: Screened,
): Promise<Screened | undefined> {
  const { events, unsure, learned } = screened;
  const claims = events.filter(isClaim);
  const stored = Number(view.entries.get(LATEST_CLAIM_ENTRY) ?? 0);
  const latestClaim = claims.reduce((latest, { time }) => Math.max(latest, time), stored);
  if (latestClaim === 0) return screened;
  if (claims.length > 0) learned.entries.set(LATEST_CLAIM_ENTRY, String(latestClaim));

  // A claim is never later than the arrival of a record behind it, whatever its clock said.
  const mayBeLate = (event: Activity): boolean =>
    event.time < latestClaim - CLAIM_LEEWAY_MS &&
    event.time < arrivalOf(event) - CLAIM_LEEWAY_MS &&
    event.kind !== "reset" &&
    isCounted(event);
  const subjects = new Set([...claims, ...events.filter(mayBeLate)].map(({ subject }) => subject));
  if (subjects.size === 0) return screened;
  const totals = await totalsAt(stores, partition, view, [...subjects]);
  if (!totals) return undefined;

  const claimedAt = new Map<string, number>();
  const toggled = new Set<string>();
  const timely = events.flatMap((event) => {
    const { kind, subject, metric, time } = event;
    const [cells, name] = [totals.get(subject), `${subject}\t${metric}`];
    if (kind === "reset") {
      claimedAt.set(name, isClaim(event) ? time : 0);
      const mayHaveMembers =
        !cells || toggled.has(subject) || !!cells.get(totalCell(metric)) || DOUBTS.some((cell) => cells.has(cell));
      return event.body === CLAIM_BODIES.toggle && mayHaveMembers
        ? [event, correction("recount", subject, time)]
        : event;
    }
    if (isToggleEvent(event)) toggled.add(subject);
    if (!mayBeLate(event)) return event;
    const claimed = claimedAt.get(name) ?? (cells && (cells.get(claimCell(metric)) ?? 0));
    // A claim that may not count leaves in doubt whether this does.
    if (claimed === undefined || cells?.has(UNSURE_EVENT_CELL)) unsure.add(event);
    return time < (claimed ?? 0) - CLAIM_LEEWAY_MS && !unsure.has(event) ? [] : event;
  });
  return { ...screened, events: timely };
}

/** Each subject's totals at the view's checkpoint. One is left out if history cannot say. */
async function totalsAt({ live, history }: Stores, partition: number, { state }: LiveView, subjects: string[]) {
  const rows = subjects.map(totalsRow);
  const view = await live.read(partition, { rows });
  if (view?.state.checkpoint !== state.checkpoint) return undefined;
  const keys = rows.map((row) => rowKey(partition, row));
  const stored = await unlessOutage(readProved(history, keys, floorProof(partition, view.state.floor)));
  const totals = new Map<string, Cells>();
  if (!stored) return totals;
  subjects.forEach((subject, at) => {
    const { stamp = 0, value = CLEARED } = stored.get(keys[at] as string) ?? {};
    const cells = stamp <= state.checkpoint ? ifReadable(() => decodeCells(value)) : undefined;
    if (cells) totals.set(subject, mergeRow({ stamp, cells }, view.rows.get(totalsRow(subject))));
  });
  return totals;
}
