import type { Calendar } from "../core/calendar.ts";
import { capValues } from "../core/cells.ts";
import { dropDuplicates, memoryNeeded } from "../core/duplicates.ts";
import { fold, memberOf } from "../core/fold.ts";
import { ID_WINDOW_MS, MAX_IDS_PER_WINDOW, MAX_VALUES_PER_DAY } from "../core/limits.ts";
import type { HistoryStore } from "../core/ports/history-store.ts";
import type { LiveQuery, LiveState, LiveStore, LiveView } from "../core/ports/live-store.ts";
import { type Activity, isToggleWord } from "../schemas/activity.ts";
import { encodeLiveWord } from "../schemas/live-values.ts";
import type { Position } from "../schemas/position.ts";
import { type Cells, rowKind } from "../schemas/rows.ts";
import { memberStandings } from "./member-standings.ts";

/** The records of one partition from one position up to another, all in one epoch. */
export interface Batch {
  partition: number;
  from: Position;
  to: Position;
  records: Activity[];
  endsEpoch: boolean;
  asOf: number;
}

export interface CountingStores {
  live: LiveStore;
  history: HistoryStore;
  calendar: Calendar;
}

/** Counts a batch exactly once. False, with nothing changed, if live's checkpoint is not where the batch starts. */
export async function countBatch({ live, history, calendar }: CountingStores, batch: Batch): Promise<boolean> {
  const members = [...new Set(batch.records.filter(isToggleWord).map(memberOf))];
  const needed = memoryNeeded(batch.records);
  const view = await readAtStart(live, batch, { entries: [...needed.entries, ...members], ids: needed.ids });
  if (!view) return false;

  const { events, learned } = dropDuplicates(batch.records, view);
  const standings = await memberStandings(history, batch.partition, view, members);
  const { rows, words } = fold(events, standings, calendar);
  if (!(await capBreakdowns(live, batch, rows))) return false;

  for (const [member, word] of words) learned.entries.set(member, encodeLiveWord(word));
  return live.apply(batch.partition, batch.from, {
    checkpoint: batch.to,
    asOf: batch.asOf,
    rows,
    entries: learned.entries,
    ids: learned.ids,
    openIdWindowAt: isIdWindowSpent(view.state, batch.asOf) ? batch.asOf : undefined,
    endsEpoch: batch.endsEpoch,
  });
}

/**
 * The check in `apply` is not enough: live may be rolled back before this read and be at the batch's start again by
 * then, and the changes would rest on a state that lacked some records.
 */
async function readAtStart(live: LiveStore, batch: Batch, query: LiveQuery): Promise<LiveView | undefined> {
  const view = await live.read(batch.partition, query);
  return view?.state.checkpoint === batch.from ? view : undefined;
}

/** Holds each day row to its cap. Only rows that could overflow come back from the store, and few can. */
async function capBreakdowns(live: LiveStore, batch: Batch, rows: Map<string, Cells>): Promise<boolean> {
  const days = [...rows].filter(([row]) => rowKind(row) === "day");
  if (days.length === 0) return true;
  const view = await readAtStart(live, batch, {
    rows: days.map(([row]) => row),
    minCells: days.map(([, cells]) => MAX_VALUES_PER_DAY - cells.size + 1),
  });
  if (!view) return false;
  const current = view.state.epochs.at(-1);
  for (const [row, cells] of days) {
    const stored = view.rows.get(row)?.find(({ epoch }) => epoch === current);
    if (stored || cells.size > MAX_VALUES_PER_DAY) rows.set(row, capValues(stored?.cells ?? new Map(), cells));
  }
  return true;
}

function isIdWindowSpent({ idWindow }: LiveState, now: number): boolean {
  return idWindow.size >= MAX_IDS_PER_WINDOW || now - idWindow.openedAt >= ID_WINDOW_MS;
}
