import { z } from "zod";
import { addDays, bucketOf, type Calendar, daysBetween, isoTime } from "../../core/calendar.ts";
import { chunks, sum } from "../../core/collections.ts";
import { BOARD_SIZE, DAYS_IN_WEEK } from "../../core/counts/boards.ts";
import { plus, unlessExact } from "../../core/counts/cells.ts";
import { countingClock, floorClock, HARMLESS_LEAD_MS } from "../../core/counts/clock-leads.ts";
import { TallyhouseError, unlessOutage } from "../../core/errors.ts";
import type { ZonedRange } from "../../core/intervals.ts";
import { HOUR_MS, MAX_GROUPS_PER_PAGE, MAX_PAGE_ITEMS } from "../../core/limits.ts";
import type { Analyse, Question } from "../../core/ports/analytics.ts";
import { AMOUNT, FRESHNESS, type Reason, SUBJECT, TIME } from "../../core/shapes.ts";
import { bareName, beside, workspaceOf } from "../../schemas/access/workspace-names.ts";
import { COUNTING_CLOCK_ENTRY, FLOOR_CLOCK_ENTRY } from "../../schemas/counts/live-values.ts";
import { BUCKET_MS, boardName, type Day, dayRow, parseBucketCell } from "../../schemas/counts/rows.ts";
import { boardKey } from "../../schemas/history-keys.ts";
import { type Board, decodeBoard, ifReadable } from "../../schemas/history-values.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { freshnessOf, type Seen, seenIn, vouchFor } from "../freshness.ts";
import type { MergedRow, MergedRows, ReadPorts } from "./merged-rows.ts";

export const WINDOWS = ["hour", "today", "week"] as const;

const MAX_SUBJECTS_COUNTED = 1000;
const MIN_SUBJECTS_PER_STEP = 20;

export interface TopQuery extends Pick<Question, "user" | "asker" | "followsWrite"> {
  /** With its workspace's prefix, so that each workspace has boards of its own. */
  kind: string;
  metric: string;
  window: (typeof WINDOWS)[number];
  limit: number;
  doubts?: Reason[];
  /** A sum's scores can fall in ways that the boards do not follow, so they prove nothing. */
  isSum?: boolean;
  /** Those of some subjects that may be listed. */
  shownOf?: (subjects: string[]) => Promise<string[]>;
}

const LEADER = z.object({ subject: SUBJECT, count: AMOUNT });
export type Leader = z.infer<typeof LEADER>;

export const TOP = z.object({ from: TIME, to: TIME, items: z.array(LEADER), ...FRESHNESS });
export type Top = z.infer<typeof TOP>;

export type TopPorts = ReadPorts & { rows: MergedRows; calendar: Calendar; analyse: Analyse };

/** The quarter hours from `first` to `last`, the days that they are in, and the boards that cover them once. */
interface Span {
  first: number;
  last: number;
  days: Day[];
  slots: (Day | number)[];
}

interface Ranking {
  items: Leader[];
  seen: Seen[];
  /** No subject that it lacks can pass its last. */
  isProved: boolean;
}

/** From the boards, which is quick, and from analytics where those cannot prove the order. */
export async function readTop(ports: TopPorts, query: TopQuery): Promise<Top> {
  const span = spanOf(query.window, ports.calendar, ports.now());
  const range = { from: span.first * BUCKET_MS, to: (span.last + 1) * BUCKET_MS, timeZone: ports.calendar.timeZone };
  const quick = query.isSum ? undefined : await rankByBoards(ports, query, span);
  const whole = quick?.isProved ? quick : await rankByAnalytics(ports, query, range);
  const { items, seen, isProved } = whole ?? quick ?? (await rankByBoards(ports, query, span));
  const doubts: Reason[] = [
    ...(query.doubts ?? []),
    ...unlessExact(items.map(({ count }) => count)),
    ...(isProved ? [] : ["ranking-cut-short" as const]),
  ];
  const shown = items.map(({ subject, count }) => ({ subject: bareName(subject), count }));
  return { from: isoTime(range.from), to: isoTime(range.to), items: shown, ...freshnessOf(seen, doubts) };
}

/** The boards say how high each subject can be at most. Subjects are counted in that order, until no other can make the list. */
async function rankByBoards(ports: TopPorts, query: TopQuery, span: Span): Promise<Ranking> {
  const { candidates, unlisted, seen } = await readBoards(ports, query, span);
  let items: Leader[] = [];
  for (const some of chunks(candidates.slice(0, MAX_SUBJECTS_COUNTED), Math.max(query.limit, MIN_SUBJECTS_PER_STEP))) {
    const last = items[query.limit - 1];
    if (last && byRank(some[0] as Leader, last) > 0) break;
    const subjects = (await shownAmong(some, query)).map(({ subject }) => subject);
    const counted = await countIn(ports.rows, subjects, query.metric, span, seen);
    items = [...items, ...counted.filter(({ count }) => count > 0)].sort(byRank).slice(0, query.limit);
  }
  const mostOfOthers = Math.max(unlisted, candidates[MAX_SUBJECTS_COUNTED]?.count ?? 0);
  return { items, seen, isProved: !query.isSum && mostOfOthers <= (items[query.limit - 1]?.count ?? 0) };
}

/** Undefined if analytics has no answer. */
async function rankByAnalytics(
  ports: TopPorts,
  query: TopQuery,
  range: ZonedRange,
  depth = 2 * MAX_PAGE_ITEMS,
): Promise<Ranking | undefined> {
  const { kind, metric, user, asker, limit, followsWrite } = query;
  const asked = {
    workspace: workspaceOf(kind),
    user,
    asker,
    followsWrite,
    metric,
    ...range,
    filters: { kind: [bareName(kind)] },
    groupBy: ["subject"],
  };
  const analysis = await ports.analyse({ ...asked, measure: "count", skipped: 0, limit: depth }).catch((error) => {
    if (!(error instanceof TallyhouseError)) throw error;
  });
  if (!analysis) return undefined;
  const leaders = analysis.items.flatMap(({ subject, count }) =>
    count > 0 ? { subject: beside(kind, String(subject)), count } : [],
  );
  const items: Leader[] = [];
  for (const some of chunks(leaders, MAX_PAGE_ITEMS)) {
    if (items.length < limit) items.push(...(await shownAmong(some, query)));
  }
  const isWhole = !analysis.hasMore || leaders.length < analysis.items.length;
  const isProved = isWhole || items.length >= limit;
  if (!isProved && depth < MAX_GROUPS_PER_PAGE) return rankByAnalytics(ports, query, range, MAX_GROUPS_PER_PAGE);
  return { items: items.slice(0, limit), seen: [seenIn(analysis)], isProved };
}

async function shownAmong(leaders: Leader[], { shownOf }: TopQuery): Promise<Leader[]> {
  const shown = shownOf && new Set(await shownOf(leaders.map(({ subject }) => subject)));
  return leaders.filter(({ subject }) => shown?.has(subject) ?? true);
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
async function readBoards(ports: TopPorts, { kind, metric, window }: TopQuery, { slots }: Span) {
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
        if (parsed?.metric === metric && parsed.bucket >= span.first && parsed.bucket <= span.last)
          count = plus(count, inCell);
      }
    }
    return { subject, count };
  });
}
