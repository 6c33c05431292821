import type { Calendar } from "../../core/calendar.ts";
import { DUPLICATE_WINDOW_MS } from "../../core/limits.ts";
import { DIMENSIONS } from "../../schemas/activity.ts";
import { startOf } from "../../schemas/archive-layout.ts";
import { BUCKET_MS } from "../../schemas/counts/rows.ts";
import type { Position } from "../../schemas/log/position.ts";
import { type Archive, filesFrom, filesSince } from "../archive/archive.ts";
import { IS_CORRECTION } from "../archive/archive-rows.ts";
import { IS_KNOWN_BY_ID, IS_WORD, voidedIn } from "../sql/counting-sql.ts";
import type { Session } from "../sql/engine.ts";
import { recordsIn } from "../sql/sql-text.ts";
import { latestSnapshot, NO_SNAPSHOT, RECORD_AS_WORD, type Snapshot, WORD_COLUMNS } from "./member-snapshots.ts";
import { type Span, type Survey, survey } from "./survey.ts";

/** Subjects are recomputed in shares of about this many events, which bounds the memory of one query. */
const EVENTS_PER_SHARE = 100_000;

/**
 * Describes the session's tables. `corrected` has the subjects that are counted from scratch, each with `is_new` if a
 * correction of it is above the floor. Unless `shares` is 0 there are also `days`, and `facts` and `earlier_words` with
 * a column `share`. A fact's `is_void` is null unless a void has ever named it.
 */
export interface Facts extends Survey {
  /** Records before it are there only to decide about later ones. */
  from: Position;
  snapshot: Snapshot;
  shares: number;
  resetSubjects: string[];
}

export const IS_CORRECTED = "subject IN (SELECT subject FROM corrected)";

export const shareOf = (subject: string, shares: number): string => `(hash(${subject}) % ${shares})::INTEGER`;

/** Copies what a span's result depends on from the archive into the session. */
export async function gatherFacts(session: Session, archive: Archive, calendar: Calendar, span: Span): Promise<Facts> {
  const { partition, floor, cut } = span;
  const from = span.full ? 0 : floor;
  const snapshot = span.full ? NO_SNAPSHOT : await latestSnapshot(archive.store, partition, floor);
  const files = (await archive.files("activity", partition)).filter((file) => startOf(file) < cut);
  await archive.checkChain(files, snapshot.cut, [floor, cut]);

  // The snapshot knows no word and no correction after its own cut, even one that history has.
  const recent = `(FROM ${recordsIn(await archive.paths(filesFrom(files, snapshot.cut)))} WHERE pos >= ${snapshot.cut} AND pos < ${cut})`;
  const start = `CASE WHEN ${IS_WORD} THEN ${snapshot.cut} ELSE ${from} END`;
  const isNeeded = `${IS_KNOWN_BY_ID} AND pos >= ${start}`;
  const found = await survey(session, recent, isNeeded, span);
  const { needed, earliest, hasCorrections } = found;
  await session.run(
    hasCorrections
      ? `CREATE TEMP TABLE corrected AS SELECT subject, max(pos) >= ${floor} AS is_new FROM ${recent} WHERE ${IS_CORRECTION} GROUP BY subject`
      : "CREATE TEMP TABLE corrected (subject VARCHAR, is_new BOOLEAN)",
  );
  if (needed === 0 && !hasCorrections) return { ...found, from, snapshot, shares: 0, resetSubjects: [] };

  const whole = `(FROM ${recordsIn(await archive.paths(files))} WHERE ${IS_CORRECTED} AND pos < ${cut})`;
  const readsMore = hasCorrections && !span.full;
  if (readsMore) await archive.checkChain(files, 0);
  const [more] = readsMore ? await session.all<{ rows: number }>(`SELECT count(*) AS rows FROM ${whole}`) : [];
  const shares = Math.max(1, Math.ceil((needed + (more?.rows ?? 0)) / EVENTS_PER_SHARE));

  const columns = `${RECORD_AS_WORD}, id, amount, bot, visitor, arrived, CASE kind WHEN 'reset' THEN body END AS body, ${DIMENSIONS.join(", ")}, ${shareOf("subject", shares)} AS share`;
  let facts = `SELECT ${columns} FROM ${recent} WHERE ${isNeeded}`;
  if (from > 0 && needed > 0) {
    const earlier = recordsIn(await archive.paths(filesSince(files, earliest - DUPLICATE_WINDOW_MS)));
    const isEarlier = `pos < ${start} AND "time" >= make_timestamptz(${earliest - DUPLICATE_WINDOW_MS}::BIGINT * 1000)`;
    const sharing = (fields: string, where: string): string => ` UNION ALL
      SELECT ${columns} FROM ${earlier} SEMI JOIN (FROM ${recent} WHERE ${isNeeded}) USING (${fields})
      WHERE ${where} AND ${isEarlier}`;
    // A claim that shuts an event out has a later time than it, so these files have every such claim.
    facts += span.hasClaims
      ? sharing("subject, id", `${IS_KNOWN_BY_ID} AND kind <> 'reset'`) + sharing("subject", "kind = 'reset'")
      : sharing("subject, id", IS_KNOWN_BY_ID);
  }
  facts = `SELECT *, NULL::BOOLEAN AS is_void FROM (${facts})`;
  if (hasCorrections) {
    facts += ` WHERE NOT ${IS_CORRECTED} UNION ALL
      SELECT ${columns}, stands FROM ${whole} LEFT JOIN ${voidedIn(whole)} USING (subject, pos) WHERE ${IS_KNOWN_BY_ID}`;
  }
  await session.run(`
    CREATE TEMP TABLE facts AS SELECT * FROM (${facts}) ORDER BY share;
    CREATE TEMP TABLE earlier_words AS
    SELECT ${WORD_COLUMNS}, ${shareOf("subject", shares)} AS share
    FROM ${snapshot.words} SEMI JOIN (SELECT * FROM facts WHERE ${IS_WORD}) USING (subject, metric, member)
    WHERE NOT ${IS_CORRECTED} ORDER BY share`);
  await loadDays(session, calendar);
  return { ...found, from, snapshot, shares, resetSubjects: found.hasResets ? await resetSubjects(session) : [] };
}

async function resetSubjects(session: Session): Promise<string[]> {
  const rows = await session.all<{ subject: string }>("SELECT DISTINCT subject FROM facts WHERE kind = 'reset'");
  return rows.map(({ subject }) => subject);
}

async function loadDays(session: Session, calendar: Calendar): Promise<void> {
  const buckets = await session.all<{ bucket: number }>(`SELECT DISTINCT ms // ${BUCKET_MS} AS bucket FROM facts`);
  const days = buckets.map(({ bucket }) => [String(bucket), calendar.dayOfBucket(bucket)]);
  await session.load("days", ["bucket", "day"], [days]);
}
