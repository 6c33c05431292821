import { type Cells, metricResetBy, rowKind } from "../../schemas/counts/rows.ts";
import { addTo, applyReset, capValues } from "./cells.ts";

/**
 * A live row as text that only grows at its end: a line `COUNT CELL` for each addition. A batch then costs a store one
 * append per row, however many cells it touches, and the cells stay in log order.
 *
 * A journal that has grown long is compacted. It then starts with a line `#LENGTH`, the length at which to do so again.
 */

/** After the first time, a journal is compacted whenever it has tripled, so the work stays linear. */
const GROWTH = 3;

/** Totals are read all the time, and so are kept short. */
export function firstCompactionLength(row: string): number {
  return rowKind(row) === "totals" ? 512 : 2048;
}

export function journalLines(additions: Cells): string {
  let text = "";
  for (const [cell, count] of additions) text += `${count} ${cell}\n`;
  return text;
}

export function readJournal(journal: string): Cells {
  const cells: Cells = new Map();
  for (let start = journal[0] === "#" ? journal.indexOf("\n") + 1 : 0; ; ) {
    const space = journal.indexOf(" ", start);
    const end = journal.indexOf("\n", space);
    if (space < 0 || end < 0) return cells;
    const cell = journal.slice(space + 1, end);
    if (metricResetBy(cell) === undefined) addTo(cells, cell, Number(journal.slice(start, space)));
    else applyReset(cells, cell);
    start = end + 1;
  }
}

export function isDueForCompaction(row: string, journal: string): boolean {
  return journal.length > Math.max(firstCompactionLength(row), Number(/^#(\d+)/.exec(journal)?.[1] ?? 0));
}

/** One line per cell, with the day's cap applied, so that no run of unique values can grow a row without bound. */
export function compactJournal(journal: string): string {
  const lines = journalLines(capValues(new Map(), readJournal(journal)));
  return `#${Buffer.byteLength(lines) * GROWTH}\n${lines}`;
}
