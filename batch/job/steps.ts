import { sum } from "../../core/collections.ts";

/** How work is divided, so that the memory of one query does not grow with a run. */

/** How many records, and how many files, one query should be given. */
export interface StepLimit {
  rows: number;
  files: number;
}

interface Sized {
  rows: number;
}

export const rowsIn = (files: Sized[]): number => sum(files.map(({ rows }) => rows));

/** In order. One that is too large by itself is a step of its own. */
export function inSteps<T extends Sized>(items: T[], limit: StepLimit): T[][] {
  const steps: T[][] = [];
  for (const item of items) {
    const last = steps.at(-1);
    if (last && last.length < limit.files && rowsIn(last) + item.rows <= limit.rows) last.push(item);
    else steps.push([item]);
  }
  return steps;
}

/** Conditions that divide so many rows by their subjects. */
export function sharesOf(rows: number, limit: StepLimit): string[] {
  const shares = Math.ceil(rows / limit.rows);
  return shares <= 1 ? ["true"] : Array.from({ length: shares }, (_, share) => `hash(subject) % ${shares} = ${share}`);
}

const MAX_UNMERGED = 4;

/** The small files that are worth making one. Each takes in those up to twice its size, so a row is rarely written again. */
export function dueForMerge<T extends Sized>(files: T[]): T[] {
  const bySize = files.toSorted((a, b) => a.rows - b.rows);
  let count = 0;
  for (const [at, { rows }] of bySize.entries()) {
    if (at >= MAX_UNMERGED - 1 && rows <= 2 * rowsIn(bySize.slice(0, at))) count = at + 1;
  }
  return bySize.slice(0, count);
}
