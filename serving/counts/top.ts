import { z } from "zod";
import { addDays, bucketOf, type Calendar, daysBetween } from "../../core/calendar.ts";
import { chunks, sum } from "../../core/collections.ts";
import { BOARD_SIZE, DAYS_IN_WEEK } from "../../core/counts/boards.ts";
import { countingClock, floorClock, HARMLESS_LEAD_MS } from "../../core/counts/clock-leads.ts";
import { unlessOutage } from "../../core/errors.ts";
import { HOUR_MS } from "../../core/limits.ts";
import { FRESHNESS, type Reason, SUBJECT, TIME } from "../../core/shapes.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { COUNTING_CLOCK_ENTRY, FLOOR_CLOCK_ENTRY } from "../../schemas/counts/live-values.ts";
import { BUCKET_MS, boardName, type Day, dayRow, parseBucketCell } from "../../schemas/counts/rows.ts";
import { boardKey } from "../../schemas/history-keys.ts";
import { type Board, decodeBoard, ifReadable } from "../../schemas/history-values.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { freshnessOf, type Seen, vouchFor } from "../freshness.ts";
import type { MergedRow, MergedRows, ReadPorts } from "./merged-rows.ts";

export const WINDOWS = ["hour", "today", "week"] as const;

const MAX_SUBJECTS_COUNTED = 1000;
const MIN_SUBJECTS_PER_STEP = 20;

export interface TopQuery {
  /** With its workspace's prefix, so that each workspace has boards of its own. */
  kind: string;
  metric: string;
  window: (typeof WINDOWS)[number];
  limit: number;
  doubts?: Reason[];
  /** Whether to leave a subject out. */
  isHidden?: (subject: string) => Promise<boolean>;
}

const LEADER = z.object({ subject: SUBJECT, count: z.int() });
export type Leader = z.infer<typeof LEADER>;

export const TOP = z.object({ from: TIME, to: TIME, items: z.array(LEADER), ...FRESHNESS });
export type Top = z.infer<typeof TOP>;

type Ports = ReadPorts & { rows: MergedRows; calendar: Calendar };

/** The quarter hours from `first` to `last`, the days that they are in, and the boards that cover them once. */
interface Span {
  first: number;
  last: number;
  days: Day[];
  slots: (Day | number)[];
}

/**
 * The boards say how high each subject can be at most. Subjects are then counted in that order, until none of the others
 * can pass the last of the list. So the list is exact, or says that the boards were too short to prove it.
 */
export async function readTop(ports: Ports, query: TopQuery): Promise<Top> {
  const span = spanOf(query.window, ports.calendar, ports.now());
  const { candidates, unlisted, seen } = await readBoards(ports, query, span);
  let items: Leader[] = [];
  const toBeat = (): number => items[query.limit - 1]?.count ?? 0;
  for (const some of chunks(candidates.slice(0, MAX_SUBJECTS_COUNTED), Math.max(query.limit, MIN_SUBJECTS_PER_STEP))) {
    const last = items[query.limit - 1];
    if (last && byRank(some[0] as Leader, last) > 0) break;
    const hidden = await Promise.all(some.map(({ subject }) => query.isHidden?.(subject)));
    const subjects = some.filter((_, index) => !hidden[index]).map(({ subject }) => subject);
    const counted = await countIn(ports.rows, subjects, query.metric, span, seen);
    items = [...items, ...counted.filter(({ count }) => count > 0)].sort(byRank).slice(0, query.limit);
  }
  const isProved = Math.max(unlisted, candidates[MAX_SUBJECTS_COUNTED]?.count ?? 0) <= toBeat();
  const doubts: Reason[] = [...(query.doubts ?? []), ...(isProved ? [] : ["ranking-cut-short" as const])];
  const [from, to] = [span.first, span.last + 1].map((bucket) => new Date(bucket * BUCKET_MS).toISOString());
  const shown = items.map(({ subject, count }) => ({ subject: bareName(subject), count }));
  return { from: from as string, to: to as string, items: shown, ...freshnessOf(seen, doubts) };
}

function byRank(a: Leader, b: Leader): number {
  return b.count - a.count || (a.subject < b.subject ? -1 : 1);
}

function spanOf(window: TopQuery["window"], calendar: Calendar, now: number): Span {
  const today = calendar.dayOf(now);
  if (window === "hour") {
    const [first, last] = [bucketOf(now - HOUR_MS), bucketOf(now)];
    const slots = Array.from({ length: last - first + 1 }, (_, index) => first + index);
    return { first, last, days: daysBetween(calendar.dayOfBucket(first), today), slots };
  }
  const firstDay = window === "week" ? addDays(today, 1 - DAYS_IN_WEEK) : today;
  const days = daysBetween(firstDay, today);
  return {
    first: bucketOf(calendar.startOf(firstDay)),
    last: bucketOf(calendar.startOf(addDays(today, 1))) - 1,
    days,
    slots: days,
  };
}

/** Each listed subject with the most that it can have, best first, and the most that any other can have. */
async function readBoards(ports: Ports, { kind, metric, window }: TopQuery, { slots }: Span) {
  const partitions = allPartitions(ports.partitions);
  const names = slots.map((slot) => boardName(kind, metric, slot));
  const keysOf = (partition: number): string[] => names.map((name) => boardKey(partition, name));
  const query = { boards: { names, depth: BOARD_SIZE }, entries: [FLOOR_CLOCK_ENTRY, COUNTING_CLOCK_ENTRY] };
  const views = await unlessOutage(ports.live.readMany(new Map(partitions.map((partition) => [partition, query]))));
  const { rows, seen } = await vouchFor(ports, views, partitions, partitions.flatMap(keysOf));
  const highestClock = Math.max(
    ...[...(views?.values() ?? [])].flatMap((view) => [floorClock(view), countingClock(view)]),
  );
  if (highestClock - ports.now() > HARMLESS_LEAD_MS[window === "hour" ? "hour" : "days"]) {
    seen.push({ asOf: Number.POSITIVE_INFINITY, reasons: ["clock-ahead"] });
  }

  const candidates: Leader[] = [];
  let unlisted = 0;
  for (const partition of partitions) {
    const boards: Board[] = [...(views?.get(partition)?.boards ?? [])];
    for (const { value } of keysOf(partition).flatMap((key) => rows.get(key) ?? [])) {
      const board = ifReadable(() => decodeBoard(value));
      if (board) boards.push(board);
      else seen.push({ asOf: undefined, reasons: ["history-damaged"] });
    }
    unlisted = Math.max(unlisted, sum(boards.map(({ rest }) => rest)));
    for (const subject of new Set(boards.flatMap(({ scores }) => [...scores.keys()]))) {
      candidates.push({ subject, count: sum(boards.map(({ scores, rest }) => scores.get(subject) ?? rest)) });
    }
  }
  return { candidates: candidates.sort(byRank), unlisted, seen };
}

async function countIn(
  rows: MergedRows,
  subjects: string[],
  metric: string,
  span: Span,
  seen: Seen[],
): Promise<Leader[]> {
  const merged = await rows.read(subjects.flatMap((subject) => span.days.map((day) => dayRow(subject, day))));
  return subjects.map((subject) => {
    let count = 0;
    for (const day of span.days) {
      const { cells, asOf, reasons } = merged.get(dayRow(subject, day)) as MergedRow;
      seen.push({ asOf, reasons });
      for (const [cell, inCell] of cells) {
        const parsed = parseBucketCell(cell);
        if (parsed?.metric === metric && parsed.bucket >= span.first && parsed.bucket <= span.last) count += inCell;
      }
    }
    return { subject, count };
  });
}
