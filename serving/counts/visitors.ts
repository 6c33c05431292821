import { z } from "zod";
import { daysBetween } from "../../core/calendar.ts";
import { chunks } from "../../core/collections.ts";
import { estimateVisitors } from "../../core/counts/visitors.ts";
import { COUNT, DAY, FRESHNESS, type Reason } from "../../core/shapes.ts";
import { type Day, visitorsRow } from "../../schemas/counts/rows.ts";
import { freshnessOf, type Seen } from "../freshness.ts";
import type { MergedRow, MergedRows } from "./merged-rows.ts";

/** A day of a million visitors is a row of some 200 KB. */
const DAYS_PER_READ = 31;

export const VISITORS = z.object({
  estimate: z.literal(true),
  items: z.array(z.object({ day: DAY, visitors: COUNT })),
  ...FRESHNESS,
});
type Visitors = z.infer<typeof VISITORS>;

/** The salt changes daily, so days cannot be merged: their sum counts a returning visitor again. */
export async function readVisitors(
  rows: MergedRows,
  { subject, first, last, doubts }: { subject: string; first: Day; last: Day; doubts: Reason[] },
): Promise<Visitors> {
  const items: Visitors["items"] = [];
  const seen: Seen[] = [];
  for (const days of chunks(daysBetween(first, last), DAYS_PER_READ)) {
    const merged = await rows.read(days.map((day) => visitorsRow(subject, day)));
    for (const day of days) {
      const { cells, asOf, reasons } = merged.get(visitorsRow(subject, day)) as MergedRow;
      items.push({ day, visitors: estimateVisitors(cells, "click") });
      seen.push({ asOf, reasons });
    }
  }
  return { estimate: true, items, ...freshnessOf(seen, doubts) };
}
