import type { Position } from "../schemas/position.ts";
import type { Cells } from "../schemas/rows.ts";
import { addAll, capValues } from "./cells.ts";
import type { EpochCells } from "./ports/live-store.ts";

/** A history row's counters, and the cut that they are complete up to. */
export interface StampedCells {
  stamp: Position;
  cells: Cells;
}

export const NO_ROW: StampedCells = { stamp: 0, cells: new Map() };

/** The seam between the layers: a row already holds every epoch that starts before its own cut. */
export function epochsAfter(row: StampedCells, epochs: EpochCells[]): EpochCells[] {
  return epochs.filter(({ epoch }) => epoch >= row.stamp);
}

export function mergeRow(row: StampedCells, epochs: EpochCells[] = []): Cells {
  const merged = new Map(row.cells);
  for (const { cells } of epochsAfter(row, epochs)) addAll(merged, capValues(merged, cells));
  return merged;
}
