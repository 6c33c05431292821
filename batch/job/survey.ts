import type { Calendar } from "../../core/calendar.ts";
import { sum } from "../../core/collections.ts";
import type { Segment } from "../../schemas/commits.ts";
import { BUCKET_MS, type Day } from "../../schemas/counts/rows.ts";
import type { Mark } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Archive } from "../archive/archive.ts";
import {
  HAS_OWN_ID,
  IS_CLAIM,
  IS_CORRECTION,
  IS_COUNTED_KIND,
  IS_KNOWN_BY_ID,
  isOneOf,
  RECOUNT_KINDS,
} from "../archive/archive-rows.ts";
import { between, withKinds } from "../archive/sources.ts";
import type { Session } from "../sql/engine.ts";
import { recordsIn } from "../sql/sql-text.ts";

/** What this process reads for itself before a job, to choose its files. It applies no counting rule. */

/** The records from `from` up to `to`, and the segments that have them. */
export interface Stretch {
  segments: Segment[];
  from: Position;
  to: Position;
}

export const stretchOf = (all: Segment[], from: Position, to: Position): Stretch => ({
  segments: from < to ? between(all, from, to) : [],
  from,
  to,
});

export const within = (records: string, { from, to }: Omit<Stretch, "segments">): string =>
  `(SELECT * FROM ${records} WHERE pos >= ${from} AND pos < ${to})`;

export interface Summary {
  /** The position after the last cut. */
  lastCut: Position;
  events: number;
  /** From the floor on. */
  deadLetters: number;
  marks: Map<string, Mark>;
  /** Some times of events with an id, and some of claims. The earliest and the latest are among them. */
  idTimes: number[];
  claimTimes: number[];
}

type Group = Record<"events" | "deadLetters" | "arrivedAt", number> &
  Record<"sequence" | "lastCut" | "firstId" | "lastId" | "lastClaim", number | null> & { producer: string | null };

/** The subjects that a run counts from scratch, with the segments that have their records and the days of those. */
export interface Recount {
  segments: Segment[];
  days: Set<Day>;
  rows: number;
}

/**
 * Fills two tables of its session. `days` has the day of each quarter hour that it has met. `corrected` has the subjects to
 * count from scratch, maybe more than once, and `is_new` for a correction above the floor.
 */
export class Survey {
  private readonly session: Session;
  private readonly archive: Archive;
  private readonly calendar: Calendar;
  private readonly buckets = new Set<number>();

  private constructor(session: Session, archive: Archive, calendar: Calendar) {
    this.session = session;
    this.archive = archive;
    this.calendar = calendar;
  }

  static async begin(session: Session, { archive, calendar }: { archive: Archive; calendar: Calendar }) {
    await session.run("CREATE TEMP TABLE corrected (subject VARCHAR, is_new BOOLEAN)");
    return new Survey(session, archive, calendar);
  }

  /** For the report, and for the new floor. */
  async summary(stretch: Stretch, floor: Position): Promise<Summary> {
    const hasId = `${IS_KNOWN_BY_ID} AND ${HAS_OWN_ID}`;
    const groups = await this.ask<Group>(
      stretch,
      (records) => `
      SELECT producer, max("sequence") FILTER (kind <> 'cut') AS "sequence", max(epoch_ms(arrived)) AS "arrivedAt",
        max(pos + 1) FILTER (kind = 'cut') AS "lastCut", count(*) FILTER (${IS_COUNTED_KIND}) AS events,
        count(*) FILTER (pos >= ${floor} AND kind = 'malformed') AS "deadLetters", max(ms) FILTER (${IS_CLAIM}) AS "lastClaim",
        min(ms) FILTER (${hasId}) AS "firstId", max(ms) FILTER (${hasId}) AS "lastId"
      FROM ${records} GROUP BY producer`,
    );
    const marks = new Map<string, Mark>();
    for (const { producer, sequence, arrivedAt } of groups) {
      if (producer === null || sequence === null) continue;
      marks.set(producer, { sequence: Math.max(sequence, marks.get(producer)?.sequence ?? sequence), arrivedAt });
    }
    return {
      lastCut: groups.reduce((last, { lastCut }) => Math.max(last, lastCut ?? 0), 0),
      events: sum(groups.map(({ events }) => events)),
      deadLetters: sum(groups.map(({ deadLetters }) => deadLetters)),
      marks,
      idTimes: groups.flatMap(({ firstId, lastId }) => [firstId ?? [], lastId ?? []].flat()),
      claimTimes: groups.flatMap(({ lastClaim }) => lastClaim ?? []),
    };
  }

  /** The days that the stretch's events fall on. */
  async daysOf(stretch: Stretch): Promise<Set<Day>> {
    const sql = (records: string) =>
      `SELECT DISTINCT ms // ${BUCKET_MS} AS bucket FROM ${records} WHERE ${IS_KNOWN_BY_ID}`;
    return this.note(await this.ask<{ bucket: number }>(stretch, sql));
  }

  async findCorrected(stretch: Stretch, floor: Position): Promise<void> {
    const segments = withKinds(stretch.segments, RECOUNT_KINDS);
    await this.ask(
      { ...stretch, segments },
      (records) => `
      INSERT INTO corrected SELECT subject, bool_or(pos >= ${floor} AND ${IS_CORRECTION}) FROM ${records}
      WHERE ${isOneOf(RECOUNT_KINDS)} GROUP BY subject`,
    );
  }

  /** Takes a relation with `subject` and `ms`, and gives the days of those times. */
  async addCorrected(relation: string): Promise<Set<Day>> {
    await this.session.run(
      `INSERT INTO corrected SELECT DISTINCT subject, false FROM ${relation} WHERE subject IS NOT NULL`,
    );
    const sql = `SELECT DISTINCT ms // ${BUCKET_MS} AS bucket FROM ${relation} WHERE subject IS NOT NULL AND ms IS NOT NULL`;
    return this.note(await this.session.all<{ bucket: number }>(sql));
  }

  /** This searches the whole partition, unless no subject is corrected. */
  async recount(all: Segment[], cut: Position): Promise<Recount | undefined> {
    if ((await this.session.all("SELECT 1 FROM corrected LIMIT 1")).length === 0) return undefined;
    const recount: Recount = { segments: [], days: new Set(), rows: 0 };
    for await (const { files, paths } of this.archive.batches(between(all, 0, cut))) {
      const found = await this.session.all<{ filename: string; bucket: number; rows: number }>(`
        SELECT filename, ms // ${BUCKET_MS} AS bucket, count(*) AS rows
        FROM ${recordsIn(paths, "filename")} SEMI JOIN corrected USING (subject) WHERE pos < ${cut} GROUP BY ALL`);
      const holding = new Set(found.map(({ filename }) => filename));
      recount.segments.push(...files.filter((_, at) => holding.has(paths[at] as string)));
      for (const day of this.note(found)) recount.days.add(day);
      recount.rows += sum(found.map(({ rows }) => rows));
    }
    return recount;
  }

  /** Once all that the job will read has been surveyed. */
  async loadDays(): Promise<void> {
    const days = [...this.buckets].map((bucket) => [String(bucket), this.calendar.dayOfBucket(bucket)]);
    await this.session.load("day_texts", ["bucket", "day"], [days]);
    await this.session.run("CREATE TEMP TABLE days AS SELECT bucket::BIGINT AS bucket, day FROM day_texts");
  }

  private note(found: { bucket: number }[]): Set<Day> {
    for (const { bucket } of found) this.buckets.add(bucket);
    return new Set(found.map(({ bucket }) => this.calendar.dayOfBucket(bucket)));
  }

  private async ask<Row>(stretch: Stretch, sql: (records: string) => string): Promise<Row[]> {
    const answers: Row[][] = [];
    for await (const { paths } of this.archive.batches(stretch.segments)) {
      answers.push(await this.session.all<Row>(sql(within(recordsIn(paths), stretch))));
    }
    return answers.flat();
  }
}
