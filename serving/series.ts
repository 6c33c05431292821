import { DateTime } from "luxon";
import { bucketOf, type Calendar, daysBetween } from "../core/calendar.ts";
import { BadRequest } from "../core/errors.ts";
import { MAX_SERIES_POINTS } from "../core/limits.ts";
import { dayRow, parseBucketCell } from "../schemas/rows.ts";
import { type Freshness, freshnessOf, type Reason } from "./freshness.ts";
import type { MergedRows } from "./merged-rows.ts";

export interface SeriesQuery {
  subject: string;
  metric: string;
  /** Every interval that overlaps the range is counted whole. */
  from: number;
  to: number;
  interval: "hour" | "day";
  timeZone: string;
  doubts?: Reason[];
}

export interface Series extends Freshness {
  items: { start: string; count: number }[];
}

export async function readSeries(rows: MergedRows, calendar: Calendar, query: SeriesQuery): Promise<Series> {
  const edges = intervalEdges(query);
  const buckets = edges.map((edge) => bucketOf(edge.toMillis()));
  const days = daysBetween(
    calendar.dayOfBucket(buckets[0] as number),
    calendar.dayOfBucket((buckets.at(-1) as number) - 1),
  );
  const merged = [...(await rows.read(days.map((day) => dayRow(query.subject, day)))).values()];

  const counts = new Map<number, number>();
  for (const [cell, count] of merged.flatMap(({ cells }) => [...cells])) {
    const parsed = parseBucketCell(cell);
    if (parsed?.metric === query.metric) counts.set(parsed.bucket, count);
  }
  const items = edges.slice(0, -1).map((edge, index) => {
    let count = 0;
    for (let bucket = buckets[index] as number; bucket < (buckets[index + 1] as number); bucket++)
      count += counts.get(bucket) ?? 0;
    return { start: edge.toISO({ suppressMilliseconds: true }) as string, count };
  });
  return { items, ...freshnessOf(merged, query.doubts) };
}

/** The start of each interval, and the end of the last. */
function intervalEdges({ from, to, interval, timeZone }: SeriesQuery): DateTime[] {
  if (from >= to) throw new BadRequest("invalid-range", "from must be before to.");
  let edge = DateTime.fromMillis(from, { zone: timeZone }).startOf(interval);
  if (DateTime.fromMillis(to).diff(edge).as(interval) > MAX_SERIES_POINTS) {
    throw new BadRequest("range-too-wide", `A series has at most ${MAX_SERIES_POINTS} points.`);
  }
  const edges = [edge];
  while (edge.toMillis() < to) {
    // Where clocks skip midnight, a day starts at one o'clock and the next does not.
    edge = interval === "day" ? edge.plus({ days: 1 }).startOf("day") : edge.plus({ hours: 1 });
    edges.push(edge);
  }
  return edges;
}
