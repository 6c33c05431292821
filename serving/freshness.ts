import type { MergedRow, Reason } from "./merged-rows.ts";

/** What every answer says about itself. */
export interface Freshness {
  /** How far the log had been processed. Null when live cannot say. */
  asOf: string | null;
  partial: boolean;
  reasons: Reason[];
}

export function freshnessOf(rows: Pick<MergedRow, "asOf" | "reasons">[], more: Reason[] = []): Freshness {
  const reasons = [...new Set([...rows.flatMap((row) => row.reasons), ...more])];
  const asOf = rows.reduce((earliest, row) => Math.min(earliest, row.asOf ?? Number.NaN), Number.POSITIVE_INFINITY);
  return { asOf: Number.isFinite(asOf) ? new Date(asOf).toISOString() : null, partial: reasons.length > 0, reasons };
}
