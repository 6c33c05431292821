import { COUNTING_CLOCK_ENTRY, decodeTimes, encodeTimes, FLOOR_CLOCK_ENTRY } from "../../schemas/counts/live-values.ts";
import { HOUR_MS } from "../limits.ts";
import type { LiveView } from "../ports/live-store.ts";

/**
 * Day totals and boards are kept only for the days and hours that a stage's clock takes to be recent. A stage whose clock
 * was ahead has left out the true ones, so each notes what its clock read, and readers compare that with theirs.
 */

/** How far ahead a stage can be and still keep all that is asked for. The shortest day has 23 hours. */
export const HARMLESS_LEAD_MS = { days: 23 * HOUR_MS, hour: HOUR_MS };

export const floorClock = ({ entries }: LiveView): number => Number(entries.get(FLOOR_CLOCK_ENTRY) ?? 0);

/** 0 once the records that were counted by it are reconciled. */
export function countingClock({ entries, state }: LiveView): number {
  const [time = 0, position = 0] = decodeTimes(entries.get(COUNTING_CLOCK_ENTRY) ?? "");
  return position >= state.floor ? time : 0;
}

/** The entry for a batch that is counted now. A reading from ahead stays until the floor has passed its last batch. */
export function countingClockEntry(view: LiveView, now: number): string | undefined {
  const highest = countingClock(view);
  return highest - now > HARMLESS_LEAD_MS.hour / 2
    ? undefined
    : encodeTimes([Math.max(highest, now), view.state.checkpoint]);
}
