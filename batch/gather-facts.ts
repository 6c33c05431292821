import type { Calendar } from "../core/calendar.ts";
import { Halt } from "../core/errors.ts";
import { DUPLICATE_WINDOW_MS } from "../core/limits.ts";
import { DIMENSIONS } from "../schemas/activity.ts";
import { type ArchiveFile, startOf } from "../schemas/archive-layout.ts";
import type { Mark } from "../schemas/history-values.ts";
import { generationOf, offsetOf, type Position } from "../schemas/position.ts";
import { BUCKET_MS } from "../schemas/rows.ts";
import { type Archive, filesFrom, filesSince } from "./archive.ts";
import { IS_COUNTED_KIND, IS_WORD } from "./counting-sql.ts";
import { latestSnapshot, NO_SNAPSHOT, RECORD_AS_WORD, type Snapshot, WORD_COLUMNS } from "./member-snapshots.ts";
import { recordsIn } from "./sql-text.ts";
import type { Session } from "./workspace.ts";

/** Subjects are recomputed in shares of about this many events, which bounds the memory of one query. */
const EVENTS_PER_SHARE = 100_000;

/** What to recompute: the records before `cut`, either all of them or those from `floor` on. */
export interface Span {
  partition: number;
  floor: Position;
  cut: Position;
  full: boolean;
}

/** Describes the session's tables `facts`, `earlier_words` and `days`. The first two have a column `share`. */
export interface Facts {
  /** Records before it are there only to decide about later ones. */
  from: Position;
  snapshot: Snapshot;
  /** The cuts from the floor on, without the span's own. */
  epochs: Position[];
  shares: number;
  events: number;
  marks: Map<string, Mark>;
  resetSubjects: string[];
}

export const shareOf = (subject: string, shares: number): string => `(hash(${subject}) % ${shares})::INTEGER`;

/** Copies what a span's result depends on from the archive into the session. */
export async function gatherFacts(session: Session, archive: Archive, calendar: Calendar, span: Span): Promise<Facts> {
  const { partition, floor, cut } = span;
  const from = span.full ? 0 : floor;
  const snapshot = span.full ? NO_SNAPSHOT : await latestSnapshot(archive.store, partition, floor);
  const files = (await archive.files("activity", partition)).filter((file) => startOf(file) < cut);
  await archive.checkChain(files, snapshot.cut);
  await checkReaches(archive, files, floor);
  await checkReaches(archive, files, cut);

  const records = recordsIn(await archive.paths(filesFrom(files, snapshot.cut)));
  const counted = `(SELECT * FROM ${records} WHERE pos >= ${from} AND pos < ${cut})`;
  const needed = `(
    SELECT * FROM ${records}
    WHERE ${IS_COUNTED_KIND} AND pos < ${cut} AND pos >= CASE WHEN ${IS_WORD} THEN ${snapshot.cut} ELSE ${from} END)`;
  const epochs = await readEpochs(session, counted, span);
  const [size = { rows: 0, events: 0, earliest: null }] = await session.all<Size>(
    `SELECT count(*) AS rows, count(*) FILTER (pos >= ${from}) AS events, min(ms) AS earliest FROM ${needed}`,
  );
  const shares = Math.max(1, Math.ceil(size.rows / EVENTS_PER_SHARE));

  const columns = `${RECORD_AS_WORD}, id, amount, bot, visitor, ${DIMENSIONS.join(", ")}, ${shareOf("subject", shares)} AS share`;
  let facts = `SELECT ${columns} FROM ${needed}`;
  if (from > 0 && size.earliest !== null) {
    const earlier = recordsIn(await archive.paths(filesSince(files, size.earliest - DUPLICATE_WINDOW_MS)));
    facts += ` UNION ALL
      SELECT ${columns} FROM ${earlier} SEMI JOIN ${needed} USING (subject, id)
      WHERE ${IS_COUNTED_KIND} AND pos < CASE WHEN ${IS_WORD} THEN ${snapshot.cut} ELSE ${from} END
        AND "time" >= make_timestamptz(${size.earliest - DUPLICATE_WINDOW_MS}::BIGINT * 1000)`;
  }
  await session.run(`CREATE TEMP TABLE facts AS SELECT * FROM (${facts}) ORDER BY share`);
  await session.run(`
    CREATE TEMP TABLE earlier_words AS
    SELECT ${WORD_COLUMNS}, ${shareOf("subject", shares)} AS share
    FROM ${snapshot.words} SEMI JOIN (SELECT * FROM facts WHERE ${IS_WORD}) USING (subject, metric, member)
    ORDER BY share`);
  await loadDays(session, calendar);
  const marks = await readMarks(session, counted);
  const resets = await session.all<{ subject: string }>(`SELECT DISTINCT subject FROM facts WHERE kind = 'reset'`);
  const resetSubjects = resets.map(({ subject }) => subject);
  return { from, snapshot, epochs, shares, events: size.events, marks, resetSubjects };
}

interface Size {
  rows: number;
  events: number;
  earliest: number | null;
}

/** A chain that is whole but short would pass for a smaller count. */
async function checkReaches(archive: Archive, files: ArchiveFile[], position: Position): Promise<void> {
  const generation = generationOf(position);
  const end = await archive.nextOffset(files, generation);
  if (end >= offsetOf(position)) return;
  throw new Halt(
    "archive-broken",
    `The archive lacks offsets ${end}–${offsetOf(position) - 1} of log ${generation}, which were already counted. ` +
      "Restore its files, or check TALLYHOUSE_ARCHIVE.",
  );
}

async function readEpochs(session: Session, records: string, { partition, floor, cut }: Span): Promise<Position[]> {
  const rows = await session.all<{ epoch: Position }>(
    `SELECT pos + 1 AS epoch FROM ${records} WHERE kind = 'cut' AND pos >= ${floor} ORDER BY pos`,
  );
  if (rows.pop()?.epoch === cut) return [floor, ...rows.map(({ epoch }) => epoch)];
  throw new Halt(
    "archive-foreign",
    `The archive and the log differ at offset ${offsetOf(cut) - 1} of partition ${partition}. Either TALLYHOUSE_ARCHIVE ` +
      "belongs to another installation, or the log has lost its end: then delete the topic and run `tallyhouse replay`.",
  );
}

async function loadDays(session: Session, calendar: Calendar): Promise<void> {
  const buckets = await session.all<{ bucket: number }>(`SELECT DISTINCT ms // ${BUCKET_MS} AS bucket FROM facts`);
  const days = buckets.map(({ bucket }) => [String(bucket), calendar.dayOfBucket(bucket)]);
  await session.load("days", ["bucket", "day"], [days]);
}

async function readMarks(session: Session, records: string): Promise<Map<string, Mark>> {
  const rows = await session.all<Mark & { producer: string }>(`
    SELECT producer, max("sequence") AS "sequence", max(epoch_ms(arrived)) AS "arrivedAt"
    FROM ${records} WHERE producer IS NOT NULL AND kind <> 'cut' GROUP BY producer`);
  return new Map(rows.map(({ producer, ...mark }) => [producer, mark]));
}
