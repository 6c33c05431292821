import { z } from "zod";
import { chunks } from "../../core/collections.ts";
import { addTo, plus, unlessExact } from "../../core/counts/cells.ts";
import { liveDays } from "../../core/counts/merge.ts";
import { unlessOutage } from "../../core/errors.ts";
import { AMOUNT, type Freshness, type Reason, TEXT } from "../../core/shapes.ts";
import type { Dimension } from "../../schemas/activity.ts";
import { type Cells, type Day, dayRow, otherCell, parseBucketCell, totalsRow } from "../../schemas/counts/rows.ts";
import { rowKey, rowOfKey } from "../../schemas/history-keys.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { freshnessOf, type Seen, vouchFor } from "../freshness.ts";
import type { MergedRows, ReadPorts } from "./merged-rows.ts";

/** Bounds the memory of a breakdown over years. */
const DAYS_PER_READ = 100;

export interface BreakdownQuery {
  subject: string;
  metric: string;
  by: Dimension;
  from?: Day | undefined;
  /** Exclusive. */
  to?: Day | undefined;
  doubts?: Reason[];
}

export const BREAKDOWN_ITEM = z.object({
  value: TEXT.nullable().describe("Null is unknown"),
  count: AMOUNT,
  other: z.literal(true).optional().describe("Marks the sum of the values that a day had no room for"),
});
type BreakdownItem = z.infer<typeof BREAKDOWN_ITEM>;

export interface Breakdown extends Freshness {
  items: BreakdownItem[];
}

/** Largest first. */
export async function readBreakdown(ports: ReadPorts, rows: MergedRows, query: BreakdownQuery): Promise<Breakdown> {
  const { names, doubts } = await findDayRows(ports, query);
  const prefix = otherCell(query.metric, query.by);
  const values: Cells = new Map();
  const seen: Seen[] = [];
  let unknown = 0;
  // The totals row is read too, so that the answer has its `asOf` and reasons even if no day was found.
  for (const chunk of chunks([totalsRow(query.subject), ...names], DAYS_PER_READ)) {
    for (const [name, { cells, asOf, reasons }] of await rows.read(chunk)) {
      seen.push({ asOf, reasons });
      for (const [cell, count] of name === totalsRow(query.subject) ? [] : cells) {
        if (cell.startsWith(prefix)) {
          addTo(values, cell.slice(prefix.length), count);
          unknown = plus(unknown, -count);
        } else if (parseBucketCell(cell)?.metric === query.metric) {
          unknown = plus(unknown, count);
        }
      }
    }
  }
  const items = [...values].map(
    ([value, count]): BreakdownItem => (value === "" ? { value: "other", count, other: true } : { value, count }),
  );
  const listed = [...items, { value: null, count: unknown }].filter(({ count }) => count !== 0).sort(largestFirst);
  return {
    items: listed,
    ...freshnessOf(seen, [...doubts, ...(query.doubts ?? []), ...unlessExact(listed.map(({ count }) => count))]),
  };
}

function largestFirst(a: BreakdownItem, b: BreakdownItem): number {
  return b.count - a.count || ((a.value ?? "\uffff") < (b.value ?? "\uffff") ? -1 : 1);
}

/** The subject's days in the range. Live first, as in any read, so that a day on its way to history is not missed. */
async function findDayRows(ports: ReadPorts, query: BreakdownQuery): Promise<{ names: string[]; doubts: Reason[] }> {
  const { subject, from = "0", to = "A" } = query;
  const partition = partitionOf(subject, ports.partitions);
  const names = new Set<string>();
  const views = await unlessOutage(ports.live.readMany(new Map([[partition, { rows: [totalsRow(subject)] }]])));
  const view = views?.get(partition);
  for (const day of view ? liveDays(view, subject) : []) if (day >= from && day < to) names.add(dayRow(subject, day));

  const range = { from: rowKey(partition, dayRow(subject, from)), to: rowKey(partition, dayRow(subject, to)) };
  const scan = async (): Promise<boolean> => {
    for await (const page of ports.history.scan(range)) for (const { key } of page) names.add(rowOfKey(key));
    return true;
  };
  const doubts: Reason[] = (await unlessOutage(scan())) ? [] : ["history-unavailable"];
  for (const { reasons } of (await vouchFor(ports, views, [partition])).seen) doubts.push(...reasons);
  return { names: [...names], doubts };
}
