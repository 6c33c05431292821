import pLimit from "p-limit";
import { Outage } from "./errors.ts";

export type Queue = <T>(task: () => Promise<T>) => Promise<T>;

/** Runs so many tasks at once, lets so many more wait, and refuses the rest at once as an outage. */
export function boundedQueue(most: { running: number; waiting: number }, refusal: string): Queue {
  const limit = pLimit(most.running);
  return (task) =>
    limit.pendingCount < most.waiting ? limit(task) : Promise.reject(new Outage("overloaded", refusal));
}
