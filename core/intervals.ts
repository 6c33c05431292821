import { DateTime } from "luxon";
import type { Interval } from "./analytics/terms.ts";
import { BadRequest } from "./errors.ts";
import { MAX_SERIES_POINTS } from "./limits.ts";

export interface ZonedRange {
  from: number;
  /** Exclusive. */
  to: number;
  timeZone: string;
}

export const startOfInterval = (time: number, interval: Interval, zone: string): DateTime =>
  DateTime.fromMillis(time, { zone }).startOf(interval);

/** Where clocks skip midnight, a day starts at one o'clock and the next does not. */
export const nextEdge = (edge: DateTime, interval: Interval): DateTime =>
  interval === "hour" ? edge.plus({ hours: 1 }) : edge.plus({ [interval]: 1 }).startOf(interval);

export const shownEdge = (edge: DateTime): string => edge.toISO({ suppressMilliseconds: true }) as string;

export function requireFewIntervals({ from, to, timeZone }: ZonedRange, interval: Interval): void {
  if (
    DateTime.fromMillis(to)
      .diff(startOfInterval(from, interval, timeZone))
      .as(interval) <= MAX_SERIES_POINTS
  )
    return;
  throw new BadRequest("range-too-wide", `A series has at most ${MAX_SERIES_POINTS} points.`);
}

export function requireOrder({ from, to }: Pick<ZonedRange, "from" | "to">): void {
  if (from >= to) throw new BadRequest("invalid-range", "from must be before to.");
}

/** The start of each interval that overlaps the range, and the end of the last. */
export function* intervalEdges(range: ZonedRange, interval: Interval): Iterable<DateTime> {
  requireOrder(range);
  requireFewIntervals(range, interval);
  let edge = startOfInterval(range.from, interval, range.timeZone);
  yield edge;
  while (edge.toMillis() < range.to) {
    edge = nextEdge(edge, interval);
    yield edge;
  }
}
