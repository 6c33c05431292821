import type { Mark, RestartPoint } from "../../schemas/history-values.ts";
import { MARK_KEEP_MS, MAX_MARKS } from "../limits.ts";

type Marks = Pick<RestartPoint, "marks" | "marksLostUpTo">;

/** The marks at a new floor: those of the old one, raised by the records since, less the oldest. */
export function advanceMarks(before: Marks | undefined, since: Map<string, Mark>, now: number): Marks {
  const marks = new Map(before?.marks);
  for (const [producer, { sequence, arrivedAt }] of since) {
    marks.set(producer, { sequence: Math.max(sequence, marks.get(producer)?.sequence ?? sequence), arrivedAt });
  }
  const newestFirst = [...marks].sort(([, a], [, b]) => b.arrivedAt - a.arrivedAt);
  const kept = newestFirst.filter(([, { arrivedAt }]) => arrivedAt > now - MARK_KEEP_MS).slice(0, MAX_MARKS);
  const lost = [before?.marksLostUpTo, newestFirst[kept.length]?.[1].arrivedAt].filter((time) => time !== undefined);
  return { marks: new Map(kept), marksLostUpTo: lost.length > 0 ? Math.max(...lost) : undefined };
}
