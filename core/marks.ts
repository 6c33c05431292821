import type { Mark } from "../schemas/history-values.ts";
import { MARK_KEEP_MS, MAX_MARKS } from "./limits.ts";

/** The marks at a new floor: those of the old one, raised by the records since, less the oldest. */
export function advanceMarks(before: Map<string, Mark>, since: Map<string, Mark>, now: number): Map<string, Mark> {
  const marks = new Map(before);
  for (const [producer, { sequence, arrivedAt }] of since) {
    marks.set(producer, { sequence: Math.max(sequence, before.get(producer)?.sequence ?? sequence), arrivedAt });
  }
  const recent = [...marks].filter(([, mark]) => mark.arrivedAt > now - MARK_KEEP_MS);
  return new Map(recent.sort(([, a], [, b]) => b.arrivedAt - a.arrivedAt).slice(0, MAX_MARKS));
}
