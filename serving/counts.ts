import type { Metric } from "../core/metrics.ts";
import { botsCell, type Cells, type Day, dayTotalCell, totalCell, totalsRow } from "../schemas/rows.ts";
import { type Freshness, freshnessOf } from "./freshness.ts";
import type { MergedRow, MergedRows, Reason } from "./merged-rows.ts";

export interface MetricCounts {
  total: number;
  today: number;
  history: number;
  /** Tallies only. */
  bots?: number;
}

export interface Counts extends Freshness {
  subject: string;
  counts: Record<string, MetricCounts>;
}

export interface CountsQuery {
  subjects: string[];
  metrics: Metric[];
  today: Day;
  /** Reasons to doubt a subject that the caller already has. */
  doubts?: (subject: string) => Reason[];
}

export async function readCounts(
  rows: MergedRows,
  { subjects, metrics, today, doubts }: CountsQuery,
): Promise<Counts[]> {
  const merged = await rows.read(subjects.map(totalsRow));
  return subjects.map((subject) => {
    const row = merged.get(totalsRow(subject)) as MergedRow;
    const counts = Object.fromEntries(metrics.map((metric) => [metric.name, countsOf(row.cells, metric, today)]));
    return { subject, ...freshnessOf([row], doubts?.(subject)), counts };
  });
}

function countsOf(cells: Cells, { name, kind }: Metric, day: Day): MetricCounts {
  // Only a partial answer can come out below zero: an "off" whose "on" is in a history that is out of reach.
  const total = Math.max(0, cells.get(totalCell(name)) ?? 0);
  const today = cells.get(dayTotalCell(name, day)) ?? 0;
  const counts = { total, today, history: total - today };
  return kind === "tally" ? { ...counts, bots: cells.get(botsCell(name)) ?? 0 } : counts;
}
