import type { Difference } from "../../core/audit/runs.ts";
import { namesOfSubject } from "../../core/audit/runs.ts";
import { addTo, advanceRow, sumOverflowed, withoutDaysBefore } from "../../core/counts/cells.ts";
import { mergeRow, NO_ROW } from "../../core/counts/merge.ts";
import { Halt } from "../../core/errors.ts";
import type { EpochCells } from "../../core/ports/live-store.ts";
import {
  type Cells,
  type Day,
  metricResetBy,
  rowKind,
  type StampedCells,
  subjectOfRow,
  UNSURE_CELL,
  UNSURE_EVENT_CELL,
} from "../../schemas/counts/rows.ts";
import { CLEARED, decodeCells, encodeCells, encodeMemberState, ifReadable } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Part, RecomputedRow } from "../reconcile/recompute.ts";
import type { Span } from "../reconcile/survey.ts";

interface Stamped {
  stamp: Position;
  value: string;
}

/** What the stores hold of a row. */
export interface Held {
  stored: Stamped | undefined;
  /** Only if readers would use it. */
  cached: StampedCells | undefined;
  /** The epochs before the cut. Undefined if live has not got that far, and so has no figure to compare. */
  epochs: EpochCells[] | undefined;
}

export interface Verdict {
  /** The value to publish at the cut, if the row needs writing. */
  write: string | undefined;
  /** The value at the cut, or the stored one if that is of a later cut. */
  value: string;
  /** The same, for a row of counters. */
  cells?: Cells | undefined;
  differences: Difference[];
}

/** Works out a row's value at the cut, and where the stores disagree with it. Day totals before `firstDay` are dropped. */
export function judgeRow(recomputed: RecomputedRow, held: Held, span: Span, firstDay: Day): Verdict {
  const { row, parts, correction, isAffected } = recomputed;
  if (held.stored && held.stored.stamp > span.cut)
    return { write: undefined, value: held.stored.value, cells: readable(held.stored)?.cells, differences: [] };
  const isMember = rowKind(row) === "member";
  const own = isMember ? parts.filter(({ cell }) => metricResetBy(cell) === undefined) : parts;
  // Written even if its value comes out the same: a slower run could otherwise publish the value of an earlier cut.
  const touched = isAffected || own.some(({ first }) => first >= span.floor);
  const { isStored, ...judged } = isMember
    ? judgeMember(row, own[0], held, touched)
    : judgeCells(row, own, held, { ...span, full: span.full || correction !== null }, firstDay);
  // What a correction changes was asked for, and is no drift.
  const differences = correction === "new" ? [] : judged.differences;
  return { ...judged, differences, write: touched || !isStored ? judged.value : undefined };
}

type Judged = Omit<Verdict, "write"> & { isStored: boolean };

function judgeMember(row: string, latest: Part | undefined, { stored }: Held, touched: boolean): Judged {
  const [kind, since] = latest?.cell.split(" ") ?? [];
  const value = latest ? encodeMemberState({ on: kind === "on", time: latest.count, since: Number(since) }) : CLEARED;
  const served = stored?.value ?? CLEARED;
  const isStored = served === value;
  return { value, isStored, differences: isStored || touched ? [] : [difference(row, "", served, value)] };
}

function judgeCells(row: string, parts: Part[], held: Held, span: Span, firstDay: Day): Judged {
  const current = (cells: Cells): Cells => (rowKind(row) === "totals" ? withoutDaysBefore(cells, firstDay) : cells);
  const stored = readable(held.stored);
  if (!stored && !span.full) {
    throw new Halt(
      "history-damaged",
      `History's row for ${subjectOfRow(row)} is damaged. Run \`tallyhouse reconcile --full\`.`,
    );
  }
  const correct = current(advance(span.full ? NO_ROW : (stored ?? NO_ROW), parts));
  const value = encodeCells(correct);
  if (!stored)
    return { value, cells: correct, isStored: false, differences: [difference(row, "", "unreadable", value)] };

  const isStored = isSame(current(stored.cells), correct);
  const bases = held.cached && held.cached.stamp <= span.cut ? [stored, held.cached] : [stored];
  for (const base of bases) {
    const needsLive = parts.some(({ first }) => first >= Math.max(base.stamp, span.floor));
    if (needsLive && !held.epochs) continue;
    const served = sumOverflowed(current(mergeRow(base, held.epochs)), correct);
    const differences = compare(row, served, sumOverflowed(correct, correct));
    if (differences.length > 0) return { value, cells: correct, isStored, differences };
  }
  return { value, cells: correct, isStored, differences: [] };
}

/** The row's value plus the events after its own cut, which another run may have moved beyond the floor. */
function advance(base: StampedCells, parts: Part[]): Cells {
  const additions: Cells = new Map();
  const after = parts.filter(({ first }) => first >= base.stamp).sort((a, b) => a.first - b.first);
  // A part adds nothing if a reset came after all of its events.
  for (const { cell, count } of after) if (count !== 0) addTo(additions, cell, count);
  const cells = new Map(base.cells);
  advanceRow(cells, additions);
  return cells;
}

function readable(row: Stamped | undefined): StampedCells | undefined {
  return row ? ifReadable(() => ({ stamp: row.stamp, cells: decodeCells(row.value) })) : NO_ROW;
}

/** Stored rows hold no zeros. */
function isSame(stored: Cells, correct: Cells): boolean {
  for (const [cell, count] of correct) if ((stored.get(cell) ?? 0) !== count) return false;
  return [...stored.keys()].every((cell) => correct.has(cell));
}

function compare(row: string, served: Cells, correct: Cells): Difference[] {
  const differences: Difference[] = [];
  for (const [cell, count] of correct) {
    if ((served.get(cell) ?? 0) !== count) differences.push(difference(row, cell, served.get(cell) ?? 0, count));
  }
  for (const [cell, count] of served) {
    const isFlag = cell === UNSURE_CELL || cell === UNSURE_EVENT_CELL;
    if (count !== 0 && !isFlag && !correct.has(cell)) differences.push(difference(row, cell, count, 0));
  }
  return differences;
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
