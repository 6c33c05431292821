import { type Activity, DIMENSIONS, isToggleWord } from "../schemas/activity.ts";
import type { Word } from "../schemas/history-values.ts";
import type { LiveWord } from "../schemas/live-values.ts";
import {
  botsCell,
  bucketCell,
  type Cells,
  dayRow,
  dayTotalCell,
  memberRow,
  totalCell,
  totalsRow,
  UNSURE_CELL,
  valueCell,
} from "../schemas/rows.ts";
import { bucketOf, type Calendar } from "./calendar.ts";
import { addTo } from "./cells.ts";
import { flip, latestWord } from "./toggle.ts";

/** What is known of a member before a batch. */
export interface Standing {
  word: Word | undefined;
  sure: boolean;
}

export interface Folded {
  rows: Map<string, Cells>;
  words: Map<string, LiveWord>;
}

export function memberOf(event: Activity): string {
  return memberRow(event.subject, event.metric, event.member ?? "");
}

/** Turns events, free of duplicates and in log order, into one change per touched cell and member. */
export function fold(events: Activity[], members: Map<string, Standing>, calendar: Calendar): Folded {
  const rows = new Map<string, Cells>();
  const words = new Map<string, LiveWord>();

  function cellsOf(row: string): Cells {
    let cells = rows.get(row);
    if (cells === undefined) {
      cells = new Map();
      rows.set(row, cells);
    }
    return cells;
  }

  /** Moves the total and the series, and gives the cells of the event's day. */
  function count({ subject, metric, time }: Activity, change: number): Cells {
    const bucket = bucketOf(time);
    const day = calendar.dayOfBucket(bucket);
    const totals = cellsOf(totalsRow(subject));
    addTo(totals, totalCell(metric), change);
    addTo(totals, dayTotalCell(metric, day), change);
    const dayCells = cellsOf(dayRow(subject, day));
    addTo(dayCells, bucketCell(metric, bucket), change);
    return dayCells;
  }

  function tally(event: Activity): void {
    const dayCells = count(event, 1);
    for (const by of DIMENSIONS) {
      const value = event[by];
      if (value !== null) addTo(dayCells, valueCell(event.metric, by, value), 1);
    }
  }

  function toggle(event: Activity): void {
    const member = memberOf(event);
    const standing = members.get(member);
    const before = words.get(member) ?? standing?.word;
    const after = latestWord(before, { on: event.kind === "on", time: event.time });
    const sure = standing?.sure ?? false;
    words.set(member, { on: after.on, time: after.time, sure });
    if (!sure) cellsOf(totalsRow(event.subject)).set(UNSURE_CELL, 1);
    const change = flip(before, after);
    if (change !== 0) count(event, change);
  }

  for (const event of events) {
    if (isToggleWord(event)) toggle(event);
    else if (event.kind === "balance") addTo(cellsOf(totalsRow(event.subject)), totalCell(event.metric), event.amount);
    else if (event.bot) addTo(cellsOf(totalsRow(event.subject)), botsCell(event.metric), 1);
    else tally(event);
  }
  return { rows, words };
}
