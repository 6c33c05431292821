import { firstFingerprint, SLOTS, slotOf, type Times } from "../../schemas/counts/id-memory.ts";
import { DUPLICATE_WINDOW_MS } from "../limits.ts";

/** The fingerprints of some ids, and the times that those had. */
export interface Filter {
  /** Sorted. */
  fingerprints: Float64Array;
  times: Times;
}

/** Whether an event of this time could be a duplicate of one within those. */
export const isNear = (time: number, times: Times | null): boolean =>
  times !== null && time >= times[0] - DUPLICATE_WINDOW_MS && time <= times[1] + DUPLICATE_WINDOW_MS;

export function joinTimes(one: Times | null, other: Times | null): Times | null {
  return one && other ? [Math.min(one[0], other[0]), Math.max(one[1], other[1])] : (one ?? other);
}

export class FilterBuilder {
  private readonly fingerprints: number[] = [];
  private readonly times: Times = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  get size(): number {
    return this.fingerprints.length;
  }

  /** The id has had some time from `first` to `last`. */
  add(name: string, first: number, last = first): void {
    const start = firstFingerprint(name);
    const end = Math.min(slotOf(last), slotOf(first) + SLOTS - 1);
    for (let slot = slotOf(first); slot <= end; slot++) this.fingerprints.push(start + (slot % SLOTS));
    if (first < this.times[0]) this.times[0] = first;
    if (last > this.times[1]) this.times[1] = last;
  }

  /** With all that another filter has, if one is given. */
  build(other?: Filter): Filter {
    const fingerprints = new Float64Array(this.size + (other?.fingerprints.length ?? 0));
    fingerprints.set(this.fingerprints);
    if (other) fingerprints.set(other.fingerprints, this.size);
    return { fingerprints: fingerprints.sort(), times: joinTimes(this.times, other?.times ?? null) as Times };
  }
}

/** False only if none of the filters has had the id within a day of this time. */
export function mayHold(filters: Filter[], name: string, time: number): boolean {
  let start: number | undefined;
  for (const { fingerprints, times } of filters) {
    if (!isNear(time, times)) continue;
    start ??= firstFingerprint(name);
    for (let at = firstAtLeast(fingerprints, start); (fingerprints[at] as number) < start + SLOTS; at++) {
      const daysAway = ((fingerprints[at] as number) - start + SLOTS - (slotOf(time) % SLOTS)) % SLOTS;
      if (daysAway <= 1 || daysAway === SLOTS - 1) return true;
    }
  }
  return false;
}

/** Fingerprints are spread evenly, so two guesses come near, and touch far less memory than halving would. */
function firstAtLeast(sorted: Float64Array, wanted: number): number {
  const perUnit = sorted.length / 2 ** 53;
  const within = (index: number): number => Math.max(0, Math.min(sorted.length - 1, Math.floor(index)));
  const guess = within(wanted * perUnit);
  let low = within(guess + (wanted - (sorted[guess] as number)) * perUnit);
  let high = low;
  for (let step = 8; low > 0 && (sorted[low] as number) >= wanted; step *= 2) low = Math.max(0, low - step);
  for (let step = 8; (sorted[high] as number) < wanted; step *= 2) high = Math.min(sorted.length, high + step);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}
