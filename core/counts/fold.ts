import { type Activity, DIMENSIONS, isClaim, isCorrection, isCounted } from "../../schemas/activity.ts";
import type { LiveMemberState } from "../../schemas/counts/live-values.ts";
import {
  botsCell,
  bucketCell,
  type Cells,
  CORRECTED_CELL,
  claimCell,
  type Day,
  dayRow,
  dayTotalCell,
  memberRow,
  resetCell,
  totalCell,
  totalsRow,
  UNSURE_CELL,
  UNSURE_EVENT_CELL,
  valueCell,
  visitorsRow,
} from "../../schemas/counts/rows.ts";
import type { MemberState } from "../../schemas/history-values.ts";
import type { KindOf } from "../../schemas/kinds.ts";
import { bucketOf, type Calendar } from "../calendar.ts";
import { memoize } from "../collections.ts";
import { addTo, applyReset, daysOfTotals } from "./cells.ts";
import { flip, latestState } from "./toggle.ts";
import { visitorCell } from "./visitors.ts";

/** What is known of a member before a batch. */
export interface Standing {
  word: (MemberState & Pick<LiveMemberState, "after" | "isTainted">) | undefined;
  sure: boolean;
  /** The word is right, but words that were taken without history went into it, so its `since` may not be. */
  isPatched?: boolean;
}

export interface Folded {
  rows: Map<string, Cells>;
  words: Map<string, LiveMemberState>;
  /** A name for the latest correction of each subject that the batch corrects. */
  corrections: Map<string, string>;
}

export function memberOf(event: Activity): string {
  return memberRow(event.subject, event.metric, event.member ?? "");
}

/** What a batch's events are counted against. */
export interface Before {
  members: Map<string, Standing>;
  /** For each subject that the batch resets, the days that live has counts of. */
  days: Map<string, Day[]>;
  /** For each subject with a correction that is not reconciled yet, its name. */
  corrected: Map<string, string>;
  /** Events that may not count, and dropped ones that may. */
  unsure: Set<Activity>;
  /** Differs from that of every other batch of the partition. */
  name: string;
}

/** Turns events, free of duplicates and in log order, into one change per touched cell and member. */
export function fold(
  events: Activity[],
  { members, days, corrected, unsure, name }: Before,
  calendar: Calendar,
): Folded {
  const rows = new Map<string, Cells>();
  const words = new Map<string, LiveMemberState>();
  const corrections = new Map<string, string>();

  function newRow(row: string): Cells {
    const cells: Cells = new Map();
    rows.set(row, cells);
    return cells;
  }

  // Building and hashing a name costs more than the counting, so each is built once a batch.
  const totalsOf = memoize((subject: string) => newRow(totalsRow(subject)));
  const dayRowsOf = memoize((day: Day) => memoize((subject: string) => newRow(dayRow(subject, day))));
  const visitorsRowsOf = memoize((day: Day) => memoize((subject: string) => newRow(visitorsRow(subject, day))));
  const namesOf = memoize((metric: string) => ({
    total: totalCell(metric),
    bots: botsCell(metric),
    dayTotal: memoize((day: Day) => dayTotalCell(metric, day)),
    bucket: memoize((bucket: number) => bucketCell(metric, bucket)),
    values: DIMENSIONS.map((by) => ({ by, cell: memoize((value: string) => valueCell(metric, by, value)) })),
  }));

  /** Moves the total and the series, and gives the cells of the event's day. */
  function count({ subject, metric, time }: Activity, change: number): Cells {
    const names = namesOf(metric);
    const bucket = bucketOf(time);
    const day = calendar.dayOfBucket(bucket);
    const totals = totalsOf(subject);
    addTo(totals, names.total, change);
    addTo(totals, names.dayTotal(day), change);
    const dayCells = dayRowsOf(day)(subject);
    addTo(dayCells, names.bucket(bucket), change);
    return dayCells;
  }

  function tally(event: Activity): void {
    const dayCells = count(event, event.amount);
    for (const { by, cell } of namesOf(event.metric).values) {
      const value = event[by];
      if (value !== null) addTo(dayCells, cell(value), event.amount);
    }
    const rank = event.visitor === null ? undefined : visitorCell(event.metric, event.visitor);
    if (rank !== undefined) addTo(visitorsRowsOf(calendar.dayOf(event.time))(event.subject), rank, 1);
  }

  function tallyUnlessBot(event: Activity): void {
    if (event.bot) addTo(totalsOf(event.subject), namesOf(event.metric).bots, event.amount);
    else tally(event);
  }

  function reset(event: Activity): void {
    const { subject, metric, time } = event;
    const totals = totalsOf(subject);
    for (const day of new Set([...(days.get(subject) ?? []), ...daysOfTotals(totals)])) {
      for (const rowsOf of [dayRowsOf, visitorsRowsOf]) applyReset(rowsOf(day)(subject), resetCell(metric));
    }
    applyReset(totals, resetCell(metric));
    if (isClaim(event)) totals.set(claimCell(metric), time);
  }

  function toggle(event: Activity): void {
    const member = memberOf(event);
    const standing = members.get(member);
    const pending = corrections.get(event.subject) ?? corrected.get(event.subject);
    const known = words.get(member) ?? standing?.word;
    // A word from before a correction may be void. If it is not, history will have it.
    const before = pending === undefined || known?.after === pending ? known : undefined;
    const after = latestState(before, { on: event.kind === "on", time: event.time, since: event.time });
    const isTainted = unsure.has(event) || known?.isTainted;
    const sure = pending === undefined && !isTainted && (standing?.sure ?? false);
    const { on, time, since } = after;
    words.set(member, { on, time, since, sure: sure && !standing?.isPatched, isTainted, after: pending });
    if (!sure) totalsOf(event.subject).set(UNSURE_CELL, 1);
    const change = flip(before, after);
    if (change !== 0) count(event, change);
  }

  function correct({ subject }: Activity, index: number): void {
    corrections.set(subject, `${name}.${index}`);
    totalsOf(subject).set(CORRECTED_CELL, 1);
  }

  const countKind: Record<KindOf<"counted">, (event: Activity) => void> = {
    tally: tallyUnlessBot,
    sum: tallyUnlessBot,
    on: toggle,
    off: toggle,
    balance: ({ subject, metric, amount }) => addTo(totalsOf(subject), namesOf(metric).total, amount),
    reset,
  };

  events.forEach((event, index) => {
    if (isCounted(event)) countKind[event.kind](event);
    else if (isCorrection(event)) correct(event, index);
  });
  for (const { subject } of unsure) totalsOf(subject).set(UNSURE_EVENT_CELL, 1);
  return { rows, words, corrections };
}
