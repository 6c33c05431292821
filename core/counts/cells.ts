import {
  type Cells,
  type Day,
  dayOfCell,
  metricOfCell,
  metricResetBy,
  otherCellOf,
} from "../../schemas/counts/rows.ts";
import { MAX_VALUES_PER_DAY } from "../limits.ts";
import type { Reason } from "../shapes.ts";

/** Beyond this a number may have been rounded. Only sums get so far. */
export const isExact = (count: number): boolean => Math.abs(count) <= Number.MAX_SAFE_INTEGER;

export const unlessExact = (counts: number[]): Reason[] => (counts.every(isExact) ? [] : ["too-large"]);

/** What has been rounded once never passes for exact again, though later amounts bring it back. */
export function plus(a: number, b: number): number {
  const sum = a + b;
  return (isExact(a) && isExact(b)) || !isExact(sum) ? sum : (sum < 0 ? -1 : 1) * (Number.MAX_SAFE_INTEGER + 1);
}

export function addTo(cells: Cells, cell: string, count: number): void {
  cells.set(cell, plus(cells.get(cell) ?? 0, count));
}

function dropMetric(cells: Cells, metric: string | undefined): void {
  for (const cell of cells.keys()) if (metricOfCell(cell) === metric) cells.delete(cell);
}

/** For additions that are being gathered. The reset cell stays, ahead of whatever is added to its metric afterwards. */
export function applyReset(additions: Cells, resetCell: string): void {
  dropMetric(additions, metricResetBy(resetCell));
  additions.set(resetCell, 1);
}

/** Adds to a row what came after it, given in log order. */
export function advanceRow(row: Cells, additions: Cells): void {
  const resets = [...additions.keys()].filter((cell) => metricResetBy(cell) !== undefined);
  for (const cell of resets) dropMetric(row, metricResetBy(cell));
  for (const [cell, count] of capValues(row, additions)) addTo(row, cell, count);
  for (const cell of resets) row.delete(cell);
}

/** How many values each breakdown of a day row holds, by the breakdown's "other" cell. */
function valuesPerBreakdown(cells: Cells): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const cell of cells.keys()) {
    const other = otherCellOf(cell);
    if (other !== undefined && other !== cell) addTo(sizes, other, 1);
  }
  return sizes;
}

/** Additions to a row, given in log order, with the values that no longer fit moved to "other". */
export function capValues(row: Cells, additions: Cells): Cells {
  if (row.size + additions.size <= MAX_VALUES_PER_DAY) return additions;
  const sizes = valuesPerBreakdown(row);
  const capped: Cells = new Map();
  for (const [cell, count] of additions) {
    const other = otherCellOf(cell);
    if (other === undefined || other === cell || row.has(cell)) {
      addTo(capped, cell, count);
    } else {
      addTo(sizes, other, 1);
      addTo(capped, (sizes.get(other) ?? 0) > MAX_VALUES_PER_DAY ? other : cell, count);
    }
  }
  return capped;
}

/** Replaces the values of the breakdowns that overflowed in `reference` by their sum. */
export function sumOverflowed(cells: Cells, reference: Cells): Cells {
  if (reference.size <= MAX_VALUES_PER_DAY) return cells;
  const summed: Cells = new Map();
  for (const [cell, count] of cells) {
    const other = otherCellOf(cell);
    addTo(summed, other !== undefined && reference.has(other) ? other : cell, count);
  }
  return summed;
}

/** A totals row keeps day totals only to answer "today". */
export function withoutDaysBefore(cells: Cells, firstDay: Day): Cells {
  return new Map([...cells].filter(([cell]) => (dayOfCell(cell) ?? firstDay) >= firstDay));
}

export function daysOfTotals(totals: Cells): Day[] {
  return [...totals.keys()].flatMap((cell) => dayOfCell(cell) ?? []);
}
