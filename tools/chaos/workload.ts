import { seededRandom } from "../bench/traffic.ts";

/**
 * What the clients send. Event n has the time `start + n` and is known by it, in the archive too. A batch depends on its
 * number alone, so the checker can make it again and need not keep it.
 */

export const BATCH_EVENTS = 500;
export const PAGES = Array.from({ length: 40 }, (_, index) => `page:${index}`);
export const POSTS = Array.from({ length: 10 }, (_, index) => `post:${index}`);
export const LINK_KEYS = ["a", "b", "c", "d", "e", "f"];
const TOGGLE_SHARE = 0.05;
const ACTORS = 200;

export interface Workload {
  seed: number;
  /** So long ago that no event is ahead of a clock that was set back. */
  start: number;
}

export interface SentEvent {
  type: "click" | "like" | "unlike";
  subject: string;
  time: number;
  id?: number;
  actor?: string;
}

/** Every other batch has ids. The rest are known to the product by their producer's sequence alone. */
export function batchOf({ seed, start }: Workload, batch: number): SentEvent[] {
  const random = seededRandom(seed * 1_000_003 + batch);
  const skewed = (subjects: string[]): string => subjects[Math.floor(random() ** 2 * subjects.length)] as string;
  return Array.from({ length: BATCH_EVENTS }, (_, index) => {
    const number = batch * BATCH_EVENTS + index;
    const known = { time: start + number, ...(batch % 2 === 1 && { id: number }) };
    if (random() >= TOGGLE_SHARE) return { ...known, type: "click", subject: skewed(PAGES) };
    const actor = `u${Math.floor(random() * ACTORS)}`;
    return { ...known, type: random() < 0.5 ? "like" : "unlike", subject: skewed(POSTS), actor };
  });
}

/** A visit of a short link is known by its referrer. */
export const referrerOf = (visit: number): string => `v${visit}.example`;
export const linkOf = (visit: number): string => LINK_KEYS[visit % LINK_KEYS.length] as string;
