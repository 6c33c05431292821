import pLimit from "p-limit";
import { Outage } from "./errors.ts";

export type Queue = <T>(task: () => Promise<T>) => Promise<T>;

/** Runs so many tasks at once, lets so many more wait, and refuses the rest at once as an outage. */
export function boundedQueue(most: { running: number; waiting: number }, refusal: string): Queue {
  const limit = pLimit(most.running);
  return (task) =>
    limit.pendingCount < most.waiting ? limit(task) : Promise.reject(new Outage("overloaded", refusal));
}

export type SharedQueue = <T>(holder: string, task: () => Promise<T>) => Promise<T>;

/** Of all holders together, as a multiple of what one may have waiting. */
const SHARES_WAITING = 20;

/** A `boundedQueue` for each holder. */
export function queuePerHolder(most: { running: number; waiting: number }, refusal: string): SharedQueue {
  const lines = new Map<string, { queue: Queue; tasks: number }>();
  return async (holder, task) => {
    const line = lines.get(holder) ?? { queue: boundedQueue(most, refusal), tasks: 0 };
    lines.set(holder, line);
    line.tasks++;
    try {
      return await line.queue(task);
    } finally {
      if (--line.tasks === 0) lines.delete(holder);
    }
  };
}

/**
 * As `boundedQueue`, for several holders. Each waits in a line of its own, so a long one delays the others by one turn.
 * One holder runs at most `each` tasks at once.
 */
export function sharedQueue(most: { running: number; each?: number; waiting: number }, refusal: string): SharedQueue {
  const common = boundedQueue({ ...most, waiting: most.waiting * SHARES_WAITING }, refusal);
  const own = queuePerHolder({ ...most, running: most.each ?? most.running }, refusal);
  return (holder, task) => own(holder, () => common(task));
}
