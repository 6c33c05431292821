import {
  boardName,
  type Cells,
  type Day,
  dayOfRow,
  parseBucketCell,
  rowKind,
  subjectOfRow,
} from "../../schemas/counts/rows.ts";
import type { Board } from "../../schemas/history-values.ts";
import { addDays, bucketOf, type Calendar } from "../calendar.ts";
import { memoize } from "../collections.ts";
import { HOUR_MS } from "../limits.ts";
import { addTo } from "./cells.ts";

/**
 * A board ranks the subjects of one kind by one metric, over one day or one quarter hour. Boards only find the leaders:
 * no subject's count is above its score, but it may be below, and what is served is read from the subject's own rows.
 */

export const DAYS_IN_WEEK = 7;
/** A board of history lists this many subjects of its partition. */
export const BOARD_SIZE = 250;
/** With a margin, as for the days, for readers whose clocks are behind. */
export const BUCKET_BOARDS_KEEP_MS = 2 * HOUR_MS;

/** What the day rows among these have for each board that can still be asked for, by subject. */
export function scoresOf(rows: Map<string, Cells>, calendar: Calendar, now: number): Map<string, Cells> {
  const firstDay = addDays(calendar.dayOf(now), -DAYS_IN_WEEK);
  const firstBucket = bucketOf(now - BUCKET_BOARDS_KEEP_MS);
  const boards = new Map<string, Cells>();
  const newBoard = (name: string): Cells => boards.set(name, new Map()).get(name) as Cells;
  const boardOf = memoize((kind: string) =>
    memoize((metric: string) => memoize((slot: Day | number) => newBoard(boardName(kind, metric, slot)))),
  );
  for (const [row, cells] of rows) {
    if (rowKind(row) !== "day") continue;
    const [subject, day] = [subjectOfRow(row), dayOfRow(row)];
    const ofKind = boardOf(subject.slice(0, subject.indexOf(":")));
    for (const [cell, count] of day < firstDay ? [] : cells) {
      const parsed = parseBucketCell(cell);
      if (!parsed?.metric) continue;
      addTo(ofKind(parsed.metric)(day), subject, count);
      if (parsed.bucket >= firstBucket) addTo(ofKind(parsed.metric)(parsed.bucket), subject, count);
    }
  }
  return boards;
}

/** The best `size` of those above zero. The others are covered by `rest`. */
export function trimBoard({ scores, rest }: Board, size: number): Board {
  const ranked = [...scores].filter(([, score]) => score > 0).sort(([, a], [, b]) => b - a);
  return { scores: new Map(ranked.slice(0, size)), rest: Math.max(rest, ranked[size]?.[1] ?? 0) };
}
