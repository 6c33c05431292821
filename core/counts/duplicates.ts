import { type Activity, isCorrection, isCounted, isToggleEvent } from "../../schemas/activity.ts";
import type { Times } from "../../schemas/counts/id-memory.ts";
import {
  decodeTimes,
  encodeTimes,
  idEntry,
  MARKS_LOST_ENTRY,
  markEntry,
  strangerEntry,
} from "../../schemas/counts/live-values.ts";
import { DUPLICATE_WINDOW_MS, MAX_CLOCK_LEAD_MS, MAX_TIMES_PER_ID } from "../limits.ts";
import { type Filter, isNear, mayHold } from "./id-filters.ts";

/** What live remembers of earlier records: producer marks among `entries`, and the times seen for each id. */
export interface Memory {
  entries: Map<string, string>;
  ids: Map<string, string>;
}

/** The ids that `Memory` no longer has. */
export interface Forgotten {
  filters: Filter[];
  lost: Times | null;
}

export interface Screened {
  /** The counted records and corrections that are taken as new, in order. */
  events: Activity[];
  /** Those that may have been judged wrongly. Any that is not among `events` is almost surely a duplicate. */
  unsure: Set<Activity>;
  /** What must now be remembered. */
  learned: Memory;
}

/** The names to look up before `dropDuplicates`. */
export function memoryNeeded(records: Activity[]): { entries: string[]; ids: string[] } {
  const producers = new Set<string>();
  const ids: string[] = [];
  for (const record of records) {
    if (record.producer !== null) producers.add(record.producer);
    if (record.id !== null && isCounted(record)) ids.push(idEntry(record.subject, record.id));
  }
  return { entries: [MARKS_LOST_ENTRY, ...[...producers].flatMap((id) => [markEntry(id), strangerEntry(id)])], ids };
}

/** A full list may have dropped times, but never its earliest or its latest. */
export function spanOfFull(times: number[]): Times | null {
  return times.length < MAX_TIMES_PER_ID ? null : [Math.min(...times), Math.max(...times)];
}

function withTime(times: number[], time: number): number[] {
  const all = [...times.filter((seen) => seen !== time), time];
  if (all.length <= MAX_TIMES_PER_ID) return all;
  const ends = spanOfFull(all) as Times;
  const oldestBetween = all.find((seen) => !ends.includes(seen));
  return all.filter((seen) => seen !== oldestBetween);
}

export function dropDuplicates(records: Activity[], memory: Memory, { filters, lost }: Forgotten): Screened {
  const marks = new Map<string, number>();
  const strangers = new Set<string>();
  const ids = new Map<string, string>();
  const unsure = new Set<Activity>();
  const lostMarksReach = Number(memory.entries.get(MARKS_LOST_ENTRY) ?? Number.NEGATIVE_INFINITY) + MAX_CLOCK_LEAD_MS;

  function storedMark(producer: string): number {
    const mark = memory.entries.get(markEntry(producer));
    // It may be a producer whose mark was dropped, repeating its last shipment.
    if (mark === undefined ? lostMarksReach >= 0 : memory.entries.has(strangerEntry(producer))) strangers.add(producer);
    return Number(mark ?? Number.NEGATIVE_INFINITY);
  }

  function isResend({ producer, sequence }: Activity): boolean {
    if (producer === null) return false;
    const mark = marks.get(producer) ?? storedMark(producer);
    marks.set(producer, Math.max(mark, sequence));
    return sequence <= mark;
  }

  function isNewEvent(record: Activity): boolean {
    const { subject, id, time, producer } = record;
    if (id === null) {
      if (time <= lostMarksReach && strangers.has(producer ?? "")) unsure.add(record);
      return true;
    }
    const name = idEntry(subject, id);
    const known = ids.get(name) ?? memory.ids.get(name);
    const times = known === undefined ? undefined : decodeTimes(known);
    // A duplicate's own time is kept too: any earlier record makes a later one a duplicate.
    ids.set(name, times ? encodeTimes(withTime(times, time)) : String(time));
    if (times?.some((seen) => Math.abs(seen - time) <= DUPLICATE_WINDOW_MS)) return false;
    const isLikelyResent = mayHold(filters, name, time);
    if (isLikelyResent || isNear(time, lost) || (times && isNear(time, spanOfFull(times)))) unsure.add(record);
    // A word said twice mostly changes nothing, and its member must be marked too.
    return !isLikelyResent || isToggleEvent(record);
  }

  const isNew = (record: Activity): boolean => (isCounted(record) ? isNewEvent(record) : isCorrection(record));
  const events = records.filter((record) => !isResend(record) && isNew(record));
  const entries = new Map([...marks].map(([producer, mark]) => [markEntry(producer), String(mark)]));
  for (const producer of strangers) entries.set(strangerEntry(producer), "1");
  return { events, unsure, learned: { entries, ids } };
}
