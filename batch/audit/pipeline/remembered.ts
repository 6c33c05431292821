import { MINUTE_MS } from "../../../core/limits.ts";

/** An answer that took less is not worth being out of date. */
const CHEAP_MS = 50;
/** So finding it again takes a twentieth of the time at most, up to the longest rest. */
const REST_PER_WORK = 20;
const MAX_REST_MS = 5 * MINUTE_MS;

/** For a search whose cost grows with the archive: the longer it took, the longer its answer is kept. */
export function paced<T>(find: () => Promise<T>): () => Promise<T> {
  let kept: { answer: Promise<T>; until: number } | undefined;
  return () => {
    const startedAt = performance.now();
    if (kept && startedAt < kept.until) return kept.answer;
    const search = { answer: find(), until: Number.POSITIVE_INFINITY };
    const keepFor = (tookMs: number): void => {
      search.until = performance.now() + (tookMs < CHEAP_MS ? 0 : Math.min(tookMs * REST_PER_WORK, MAX_REST_MS));
    };
    search.answer.then(
      () => keepFor(performance.now() - startedAt),
      () => keepFor(0),
    );
    kept = search;
    return search.answer;
  };
}

/** One answer for each slot, kept for as long as the slot's key is the same. */
export class Remembered<T> {
  private readonly slots = new Map<number | string, { key: string; value: T }>();

  async get(slot: number | string, key: string, find: () => Promise<T>): Promise<T> {
    const kept = this.slots.get(slot);
    if (kept?.key === key) return kept.value;
    const value = await find();
    this.slots.set(slot, { key, value });
    return value;
  }
}
