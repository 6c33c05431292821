import type { Calendar } from "../../core/calendar.ts";
import { scoresOf } from "../../core/counts/boards.ts";
import { countingClockEntry } from "../../core/counts/clock-leads.ts";
import { dropDuplicates, memoryNeeded } from "../../core/counts/duplicates.ts";
import { fold, memberOf } from "../../core/counts/fold.ts";
import { indexNames, outdatedNames } from "../../core/counts/member-index.ts";
import { liveDays } from "../../core/counts/merge.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveStore } from "../../core/ports/live-store.ts";
import { type Activity, isToggleEvent } from "../../schemas/activity.ts";
import {
  COUNTING_CLOCK_ENTRY,
  correctionEntry,
  encodeLiveMemberState,
  ID_TIMES_ENTRY,
  LATEST_CLAIM_ENTRY,
  WITNESS_ENTRY,
} from "../../schemas/counts/live-values.ts";
import { totalsRow } from "../../schemas/counts/rows.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Witness } from "../../schemas/log/witness.ts";
import type { IdKeeper } from "./id-keeper.ts";
import { memberStandings } from "./member-standings.ts";
import { screenReused } from "./reused-aliases.ts";

/** The records of one partition from one position up to another, all in one epoch. */
export interface Batch {
  partition: number;
  from: Position;
  to: Position;
  records: Activity[];
  arrivalOf: (record: Activity) => number;
  endsEpoch: boolean;
  /** Undefined if the batch does not move them. */
  asOf: number | undefined;
  witness: Witness | undefined;
}

export interface CountingStores {
  live: LiveStore;
  history: HistoryStore;
  calendar: Calendar;
  now: () => number;
}

/** Counts a batch exactly once. False, with nothing changed, if live's checkpoint is not where the batch starts. */
export async function countBatch(stores: CountingStores, ids: IdKeeper, batch: Batch): Promise<boolean> {
  const { live, history, calendar, now } = stores;
  const said = batch.records.filter(isToggleEvent);
  const members = [...new Set(said.map(memberOf))];
  const toggled = [...new Set(said.map(({ subject }) => subject))];
  const needed = memoryNeeded(batch.records);
  const reset = [...new Set(batch.records.filter(({ kind }) => kind === "reset").map(({ subject }) => subject))];
  const entries = [
    COUNTING_CLOCK_ENTRY,
    ID_TIMES_ENTRY,
    LATEST_CLAIM_ENTRY,
    ...needed.entries,
    ...members,
    ...toggled.map(correctionEntry),
  ];
  const query = { rows: reset.map(totalsRow), entries, ids: needed.ids };
  const view = await live.read(batch.partition, query);
  // The check in `apply` is not enough: live may have been rolled back now, and be at the batch's start again by then.
  if (view?.state.checkpoint !== batch.from) return false;

  const idStep = await ids.prepare(view, batch.to, needed.ids.length > 0);
  if (!idStep) return false;
  const unique = dropDuplicates(batch.records, view, idStep.forgotten);
  const screened = await screenReused(stores, batch, view, unique);
  if (!screened) return false;
  const { events, unsure, learned } = screened;
  if (batch.witness) learned.entries.set(WITNESS_ENTRY, batch.witness);

  const standings = await memberStandings(history, batch.partition, view, members);
  const days = new Map(reset.map((subject) => [subject, liveDays(view, subject)]));
  const corrected = new Map(
    toggled.flatMap((subject) => {
      const name = view.entries.get(correctionEntry(subject));
      return name === undefined ? [] : [[subject, name] as const];
    }),
  );
  const before = { members: standings, days, corrected, unsure, name: String(batch.from) };
  const { rows, words, corrections } = fold(events, before, calendar);
  for (const [subject, name] of corrections) learned.entries.set(correctionEntry(subject), name);

  const sorted = { removed: [] as string[], added: [] as string[] };
  for (const [member, word] of words) {
    learned.entries.set(member, encodeLiveMemberState(word));
    sorted.removed.push(...outdatedNames(member, standings.get(member)?.word, word));
    sorted.added.push(...indexNames(member, word));
  }
  // A score may be too high but never too low, so it also has the dropped events that may count after all.
  const scored = unsure.size === 0 ? rows : fold([...new Set([...events, ...unsure])], before, calendar).rows;
  const time = now();
  const clock = scored.size > 0 ? countingClockEntry(view, time) : undefined;
  if (clock) learned.entries.set(COUNTING_CLOCK_ENTRY, clock);
  return live.apply(batch.partition, batch.from, {
    checkpoint: batch.to,
    asOf: batch.asOf ?? view.state.asOf,
    rows,
    entries: learned.entries,
    ids: learned.ids,
    sorted,
    scores: scoresOf(scored, calendar, time),
    ...idStep.changes,
    endsEpoch: batch.endsEpoch,
  });
}
