import { z } from "zod";
import { unlessExact } from "../../core/counts/cells.ts";
import { BUILT_IN_METRICS, hasActors, type Metric, servedTotal } from "../../core/counts/metrics.ts";
import { AMOUNT, FRESHNESS, named, type Reason, SUBJECT, TEXT } from "../../core/shapes.ts";
import { bareName, beside } from "../../schemas/access/workspace-names.ts";
import {
  botsCell,
  type Cells,
  type Day,
  dayTotalCell,
  memberRow,
  totalCell,
  totalsRow,
} from "../../schemas/counts/rows.ts";
import { freshnessOf } from "../freshness.ts";
import type { MergedRow, MergedRows } from "./merged-rows.ts";

const METRIC_COUNTS = named(
  "MetricCounts",
  z.object({
    total: AMOUNT.describe("`today` plus `history`"),
    today: AMOUNT.describe("The part of `total` from the current day. For a toggle, the net change."),
    history: AMOUNT,
    bots: AMOUNT.optional().describe("For tallies and sums. They are in no other number."),
  }),
);
export type MetricCounts = z.infer<typeof METRIC_COUNTS>;

export const COUNTED = {
  subject: SUBJECT,
  counts: z
    .object(Object.fromEntries(BUILT_IN_METRICS.map(({ name }) => [name, METRIC_COUNTS])))
    .catchall(METRIC_COUNTS)
    .describe("Every metric, the declared ones too"),
  viewer: z.record(TEXT, z.boolean()).optional().describe("Which toggles the viewer has on"),
};

export const COUNTS = named("SubjectCounts", z.object({ ...COUNTED, ...FRESHNESS }));
export type Counts = z.infer<typeof COUNTS>;

export interface CountsQuery {
  /** Stored names, all of one workspace. */
  subjects: string[];
  metrics: Metric[];
  today: Day;
  viewer?: string | undefined;
  /** By subject, the time from which the viewer's words are shown. */
  shownFrom?: number[] | undefined;
  /** Reasons to doubt a subject that the caller already has. */
  doubts?: (subject: string) => Reason[];
}

export async function readCounts(rows: MergedRows, query: CountsQuery): Promise<Counts[]> {
  const { subjects, metrics, today, viewer, doubts } = query;
  const toggles = metrics.filter(({ kind, name }) => viewer !== undefined && kind === "toggle" && hasActors(name));
  const wordRows = (subject: string): string[] => toggles.map(({ name }) => memberRow(subject, name, viewer as string));
  const names = subjects.map(totalsRow);
  const merged = await rows.read(
    viewer === undefined ? names : [...names, ...subjects.flatMap(wordRows)],
    viewer && beside(subjects[0] ?? "", viewer),
  );
  const readers = metrics.map((metric) => ({ name: metric.name, read: readerOf(metric, today) }));
  const sums = metrics.filter(({ kind }) => kind === "sum");

  return subjects.map((subject, index) => {
    const row = merged.get(names[index] as string) as MergedRow;
    const words = wordRows(subject).map((name) => merged.get(name) as MergedRow);
    const counts: Counts["counts"] = {};
    for (const { name, read } of readers) counts[name] = read(row.cells);
    const tooLarge = unlessExact(sums.flatMap(({ name }) => Object.values(counts[name] as MetricCounts) as number[]));
    const { asOf, partial, reasons } = freshnessOf([row, ...words], [...(doubts?.(subject) ?? []), ...tooLarge]);
    const answer: Counts = { subject: bareName(subject), asOf, partial, reasons, counts };
    if (viewer !== undefined) {
      const from = query.shownFrom?.[index] ?? 0;
      answer.viewer = Object.fromEntries(toggles.map(({ name }, at) => [name, (words[at]?.onSince ?? -1) >= from]));
    }
    return answer;
  });
}

function readerOf(metric: Metric, day: Day): (cells: Cells) => MetricCounts {
  const { name, kind } = metric;
  const [ofTotal, ofToday, ofBots] = [totalCell(name), dayTotalCell(name, day), botsCell(name)];
  return (cells) => {
    const total = servedTotal(metric, cells.get(ofTotal));
    const today = cells.get(ofToday) ?? 0;
    const history = total - today;
    return kind === "toggle" ? { total, today, history } : { total, today, history, bots: cells.get(ofBots) ?? 0 };
  };
}
