import {
  type Cells,
  type Day,
  metricResetBy,
  type StampedCells,
  subjectOfRow,
  totalsRow,
} from "../../schemas/counts/rows.ts";
import type { MemberState } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { EpochCells, LiveView } from "../ports/live-store.ts";
import { advanceRow, daysOfTotals } from "./cells.ts";
import { latestState } from "./toggle.ts";

export const NO_ROW: StampedCells = { stamp: 0, cells: new Map() };

/** The seam between the layers: a row already holds every epoch that starts before its own cut. */
function epochsAfter(row: StampedCells, epochs: EpochCells[]): EpochCells[] {
  return epochs.filter(({ epoch }) => epoch >= row.stamp);
}

export function mergeRow(row: StampedCells, epochs: EpochCells[] = []): Cells {
  const merged = new Map(row.cells);
  for (const { cells } of epochsAfter(row, epochs)) advanceRow(merged, cells);
  return merged;
}

/**
 * A row's epochs, with its subject's resets. Live writes a reset to the totals row, and to the other rows of that epoch
 * that it knows of; it cannot know what history has.
 */
export function epochsOf(view: LiveView, row: string): EpochCells[] {
  const own = view.rows.get(row) ?? [];
  const resets = (view.rows.get(totalsRow(subjectOfRow(row))) ?? []).flatMap(({ epoch, cells }) => {
    const found = [...cells].filter(([cell]) => metricResetBy(cell) !== undefined);
    return found.length > 0 ? [{ epoch, cells: new Map(found) }] : [];
  });
  return resets.length === 0 ? own : [...resets, ...own].sort((a, b) => a.epoch - b.epoch);
}

/** The days that live has counts of, given a view with the subject's totals row. */
export function liveDays(view: LiveView, subject: string): Day[] {
  return view.rows.get(totalsRow(subject))?.flatMap(({ cells }) => daysOfTotals(cells)) ?? [];
}

/** A member's word across the seam. A row that is ahead of live holds all that live has heard, and more. */
export function mergeMemberState(
  row: { stamp: Position; word?: MemberState | undefined },
  liveState: MemberState | undefined,
  checkpoint: Position,
): MemberState | undefined {
  return liveState === undefined || row.stamp > checkpoint ? row.word : latestState(row.word, liveState);
}

/** A copy of a history row is of no use once live has dropped events that the copy may lack. */
export function isExactCopy(copy: StampedCells | undefined, { state }: LiveView): copy is StampedCells {
  return copy !== undefined && copy.stamp >= state.floor;
}
