import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { bucketOf, type Calendar, daysBetween } from "../../core/calendar.ts";
import { chunks } from "../../core/collections.ts";
import { plus, unlessExact } from "../../core/counts/cells.ts";
import { intervalEdges, shownEdge } from "../../core/intervals.ts";
import { AMOUNT, FRESHNESS, type Reason, TIME } from "../../core/shapes.ts";
import { inTurns } from "../../core/waiting.ts";
import { dayRow, parseBucketCell } from "../../schemas/counts/rows.ts";
import { freshnessOf } from "../freshness.ts";
import type { MergedRow, MergedRows } from "./merged-rows.ts";

/** Other requests are let in between reads. */
const DAYS_PER_READ = 400;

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

export const SERIES = z.object({ items: z.array(z.object({ start: TIME, count: AMOUNT })), ...FRESHNESS });
type Series = z.infer<typeof SERIES>;

export async function readSeries(rows: MergedRows, calendar: Calendar, query: SeriesQuery): Promise<Series> {
  const edges = await inTurns(intervalEdges(query, query.interval), (edge) => ({
    bucket: bucketOf(edge.toMillis()),
    start: shownEdge(edge),
  }));
  const buckets = edges.map(({ bucket }) => bucket);
  const days = daysBetween(
    calendar.dayOfBucket(buckets[0] as number),
    calendar.dayOfBucket((buckets.at(-1) as number) - 1),
  );
  const merged: MergedRow[] = [];
  for (const some of chunks(days, DAYS_PER_READ)) {
    if (merged.length > 0) await setImmediate();
    merged.push(...(await rows.read(some.map((day) => dayRow(query.subject, day)))).values());
  }

  const items = edges.slice(0, -1).map(({ start }) => ({ start, count: 0 }));
  await inTurns(merged, ({ cells }) => {
    for (const [cell, count] of cells) {
      const parsed = parseBucketCell(cell);
      const item = parsed?.metric === query.metric ? items[intervalOf(buckets, parsed.bucket)] : undefined;
      if (item) item.count = plus(item.count, count);
    }
  });
  return { items, ...freshnessOf(merged, [...(query.doubts ?? []), ...unlessExact(items.map(({ count }) => count))]) };
}

/** The index of the last edge that is not after the bucket, or -1. */
function intervalOf(edges: number[], bucket: number): number {
  let [low, high] = [0, edges.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((edges[middle] as number) <= bucket) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
