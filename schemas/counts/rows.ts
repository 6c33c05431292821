import type { Dimension } from "../activity.ts";
import type { Position } from "../log/position.ts";

/**
 * The names of rows and of their cells, shared by live and history. Parts are joined by a tab, which no part can hold.
 * The builders only concatenate, so the batch queries call them too, with placeholders for the parts.
 */

/** A row's counters by cell name. A missing cell is zero. */
export type Cells = Map<string, number>;

/** A row's counters, and the position that they are complete up to. */
export interface StampedCells {
  stamp: Position;
  cells: Cells;
}

/** A date in the installation's zone, as `2026-03-01`. */
export type Day = string;

/** Every zone in use since 1980 is a whole number of quarter hours from UTC. */
export const BUCKET_MS = 15 * 60_000;

export const totalsRow = (subject: string): string => `${subject}\tT`;
export const dayRow = (subject: string, day: Day): string => `${subject}\tD\t${day}`;
export const visitorsRow = (subject: string, day: Day): string => `${subject}\tV\t${day}`;
export const memberRow = (subject: string, metric: string, member: string): string =>
  `${subject}\tM\t${metric}\t${member}`;

export function subjectOfRow(row: string): string {
  return row.slice(0, row.indexOf("\t"));
}

/** For a day or visitors row. */
export const dayOfRow = (row: string): Day => row.slice(-"2026-03-01".length);

export function partsOfMemberRow(row: string): { subject: string; metric: string; member: string } {
  const [subject = "", , metric = "", member = ""] = row.split("\t");
  return { subject, metric, member };
}

/** `slot` is a day, or the number of a quarter hour. */
export const boardName = (kind: string, metric: string, slot: Day | number): string => `${kind}\t${metric}\t${slot}`;

export function partsOfBoard(name: string): { kind: string; metric: string; slot: string } {
  const [kind = "", metric = "", slot = ""] = name.split("\t");
  return { kind, metric, slot };
}

export const isBucketBoard = (name: string): boolean => /\t\d+$/.test(name);

export function rowKind(row: string): "totals" | "day" | "visitors" | "member" | "unknown" {
  const letter = row[row.indexOf("\t") + 1];
  if (letter === "T") return "totals";
  if (letter === "D") return "day";
  if (letter === "V") return "visitors";
  return letter === "M" ? "member" : "unknown";
}

/** The cells of totals, day and visitors rows all start with their metric. */
export const metricOfCell = (cell: string): string => cell.split("\t", 1)[0] as string;

const RESET_PREFIX = "\treset ";
/** Never stored in history: the metric's cells that came before this one, in any epoch, no longer count. */
export const resetCell = (metric: string): string => `${RESET_PREFIX}${metric}`;

export function metricResetBy(cell: string): string | undefined {
  return cell.startsWith(RESET_PREFIX) ? cell.slice(RESET_PREFIX.length) : undefined;
}

// Cells of a totals row.
export const totalCell = (metric: string): string => metric;
export const botsCell = (metric: string): string => `${metric}\tbots`;
export const dayTotalCell = (metric: string, day: Day): string => `${metric}\t${day}`;
/** Not a count, but the time at which the subject's alias was last claimed anew. */
export const claimCell = (metric: string): string => `${metric}\tclaimed`;
/** Live only: the epoch holds an event that may be a resend, or meant for an earlier link. */
export const UNSURE_EVENT_CELL = "\tunsure event";
/** Live only: the epoch holds a toggle that was decided without knowing the member's earlier word. */
export const UNSURE_CELL = "\tunsure";
/** Live only: the epoch holds a correction of the subject, which takes effect when it is reconciled. */
export const CORRECTED_CELL = "\tcorrected";

export function dayOfCell(cell: string): Day | undefined {
  return /\t(\d{4}-\d\d-\d\d)$/.exec(cell)?.[1];
}

// Cells of a day row. An event whose value is unknown has no cell: unknown is what the series has beyond the values.
export const bucketCell = (metric: string, bucket: number | string): string => `${metric}\t${bucket}`;
export const valueCell = (metric: string, by: Dimension, value: string): string => `${metric}\t${by}\t${value}`;
/** Counts the values that came after the day's cap was reached. */
export const otherCell = (metric: string, by: Dimension): string => valueCell(metric, by, "");

/** For a breakdown cell of a day row, the "other" cell of its breakdown. */
export function otherCellOf(cell: string): string | undefined {
  const end = cell.indexOf("\t", cell.indexOf("\t") + 1);
  return end < 0 ? undefined : cell.slice(0, end + 1);
}

export function parseBucketCell(cell: string): { metric: string; bucket: number } | undefined {
  const tab = cell.indexOf("\t");
  if (tab < 0 || cell.includes("\t", tab + 1)) return undefined;
  return { metric: cell.slice(0, tab), bucket: Number(cell.slice(tab + 1)) };
}

// Cells of a visitors row: how many events had a visitor hash of this HyperLogLog register and rank.
export const rankCell = (metric: string, register: number | string, rank: number | string): string =>
  `${metric}\t${register}.${rank}`;

export function parseRankCell(cell: string): { metric: string; register: number; rank: number } {
  const [metric = "", register, rank] = cell.split(/[\t.]/);
  return { metric, register: Number(register), rank: Number(rank) };
}
