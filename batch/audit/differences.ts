import { type Difference, namesOfSubject } from "../../core/audit/runs.ts";
import { isExact, sumOverflowed, withoutDaysBefore } from "../../core/counts/cells.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import type { LiveView } from "../../core/ports/live-store.ts";
import {
  type Cells,
  type Day,
  rowKind,
  subjectOfRow,
  totalsRow,
  UNSURE_CELL,
  UNSURE_EVENT_CELL,
} from "../../schemas/counts/rows.ts";
import type { Span } from "../job/span.ts";
import type { MadeRow, ViewPorts } from "../publish/made-rows.ts";

export interface Checked {
  differences: Difference[];
  /** What puts history right, beside the rows that are due anyway. */
  repairs: HistoryRow[];
  liveCompared?: boolean;
}

export function difference(row: string, cell: string, served: number | string, correct: number | string): Difference {
  const subject = subjectOfRow(row);
  return {
    ...namesOfSubject(subject),
    value: `${row.slice(subject.length)} ${cell}`.replaceAll("\t", " ").trim(),
    served,
    correct,
  };
}

/** Day totals before `firstDay` are not compared, nor which values a full breakdown has kept, nor what is served as too large. */
export function cellDifferences(row: string, servedCells: Cells, correctCells: Cells, firstDay: Day): Difference[] {
  const current = (cells: Cells): Cells => (rowKind(row) === "totals" ? withoutDaysBefore(cells, firstDay) : cells);
  const served = sumOverflowed(current(servedCells), correctCells);
  const correct = sumOverflowed(current(correctCells), correctCells);
  const differences: Difference[] = [];
  for (const [cell, count] of correct) {
    if ((served.get(cell) ?? 0) !== count) differences.push(difference(row, cell, served.get(cell) ?? 0, count));
  }
  for (const [cell, count] of served) {
    const isFlag = cell === UNSURE_CELL || cell === UNSURE_EVENT_CELL;
    if (count !== 0 && !isFlag && !correct.has(cell)) differences.push(difference(row, cell, count, 0));
  }
  return differences.filter(({ served }) => isExact(served as number));
}

/** What live had of these rows of counters at the cut. Undefined if it has not got that far, and so has no figure to compare. */
export async function liveAtCut(
  { live }: ViewPorts,
  { partition, cut }: Span,
  rows: Pick<MadeRow, "name" | "isRecounted">[],
): Promise<LiveView | undefined> {
  // A reset is in its subject's totals row.
  const names = rows.flatMap(({ name, isRecounted }) => (isRecounted ? [name, totalsRow(subjectOfRow(name))] : name));
  const view = await live.read(partition, { rows: [...new Set(names)] });
  if (!view || view.state.checkpoint < cut) return undefined;
  for (const [name, epochs] of view.rows) {
    view.rows.set(
      name,
      epochs.filter(({ epoch }) => epoch < cut),
    );
  }
  return view;
}
