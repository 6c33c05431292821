import type { Segment } from "../../schemas/commits.ts";
import type { Kind } from "../../schemas/kinds.ts";
import type { Position } from "../../schemas/log/position.ts";

/** What a partition's records are read from: a segment of its catalog, or a raw file of which little is known yet. */
export type Source = Pick<Segment, "name" | "first"> & Partial<Segment>;

/** Each of these leaves out only the sources that are known to have nothing. */

export function between<T extends Source>(sources: T[], from: Position, to = Number.POSITIVE_INFINITY): T[] {
  return sources.filter(({ first, next }, at) => first < to && (next ?? sources[at + 1]?.first ?? to) > from);
}

export function withKinds<T extends Source>(sources: T[], wanted: Kind[]): T[] {
  return sources.filter(({ kinds }) => !kinds || wanted.some((kind) => kinds.includes(kind)));
}

export function onDays<T extends Source>(sources: T[], wanted: Segment["days"]): T[] {
  const isWanted = ([first, last]: [number, number]): boolean =>
    wanted.some(([from, to]) => from <= last && to >= first);
  return sources.filter(({ days }) => !days || days.some(isWanted));
}

export function runsOf(days: Iterable<number>): Segment["days"] {
  const runs: Segment["days"] = [];
  for (const day of [...new Set(days)].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === day - 1) last[1] = day;
    else runs.push([day, day]);
  }
  return runs;
}
