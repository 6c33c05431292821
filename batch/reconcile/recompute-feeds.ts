import { advanceValue, type FeedTarget, followTarget, postTarget, targetOf } from "../../core/feeds/feed-rows.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { bareName, beside } from "../../schemas/access/workspace-names.ts";
import type { Activity } from "../../schemas/activity.ts";
import { startOf } from "../../schemas/archive-layout.ts";
import { ALL_FOLLOWS, ALL_POSTS } from "../../schemas/feeds/feed-keys.ts";
import {
  FOLLOW,
  POST_PREFIX,
  postIdOf,
  postSubject,
  USER_PREFIX,
  userOf,
  userSubject,
} from "../../schemas/feeds/post.ts";
import { lastPart, nameInEntityKey } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { Position } from "../../schemas/log/position.ts";
import { type Archive, filesFrom } from "../archive/archive.ts";
import { AS_RECORD, IS_POST_KIND } from "../archive/archive-rows.ts";
import { IS_WORD, originalsIn, voidedIn } from "../sql/counting-sql.ts";
import type { Session } from "../sql/engine.ts";
import { LONG_TEXT_BYTES, LongTexts, PAGE_BYTES } from "../sql/long-texts.ts";
import { literal, recordsIn } from "../sql/sql-text.ts";
import { bare } from "../sql/workspace-sql.ts";
import type { Span } from "./survey.ts";

const OF_USER = `starts_with(${bare("subject")}, ${literal(USER_PREFIX)})`;
const IS_FOLLOW = `${OF_USER} AND ${IS_WORD} AND metric = ${literal(FOLLOW)}`;
const IS_POST = `starts_with(${bare("subject")}, ${literal(POST_PREFIX)}) AND ${IS_POST_KIND}`;
const HAS_LONG_BODY = `${IS_POST} AND strlen(body) > ${LONG_TEXT_BYTES}`;
const NEWLY_CORRECTED = "SELECT subject FROM corrected WHERE is_new";

export interface FeedAuditPorts {
  archive: Archive;
  history: HistoryStore;
  partitions: number;
}

export interface RecomputedTarget {
  target: FeedTarget;
  subject: string;
  value: string;
  /** Of its last record; 0 if the archive has none. */
  last: Position;
  /** Its subject has a correction above the floor. */
  isCorrected: boolean;
  /** A void has ever named one of its records. */
  isNamed: boolean;
}

type Row = Activity & {
  ticket: string | null;
  reader: string | null;
  pos: Position | null;
  stands: boolean | null;
  isCorrected: boolean;
};

/**
 * From scratch, the rows of every subject with a post or a follow from `checkpoint` on, or with a new correction. A full
 * run takes every subject, and the rows that history has and the archive does not. It follows `gatherFacts`.
 */
export async function* recomputeFeeds(
  ports: FeedAuditPorts,
  session: Session,
  { partition, cut, full }: Span,
  checkpoint: Position,
): AsyncIterable<RecomputedTarget[]> {
  const { archive } = ports;
  const files = (await archive.files("activity", partition)).filter((file) => startOf(file) < cut);
  const from = full ? 0 : checkpoint;
  await session.run(`
    CREATE TEMP TABLE feed_subjects AS SELECT DISTINCT subject FROM ${recordsIn(await archive.paths(filesFrom(files, from)))}
    WHERE (${IS_FOLLOW} OR ${IS_POST}) AND pos >= ${from} AND pos < ${cut}
    UNION ${NEWLY_CORRECTED}`);
  await session.load("feed_rows", ["subject", "reader"], full ? heldRows(ports, partition) : []);
  if ((await session.all("(SELECT 1 FROM feed_subjects UNION ALL SELECT 1 FROM feed_rows) LIMIT 1")).length === 0)
    return;

  await archive.checkChain(files, 0);
  const paths = await archive.paths(files);
  const texts = new LongTexts(session);
  try {
    await session.load("tickets", ["pos", "ticket"], ticketsOf(session, paths, texts));
    yield* foldRecords(
      session,
      `(FROM ${recordsIn(paths)} SEMI JOIN feed_subjects USING (subject) WHERE pos < ${cut})`,
      texts,
    );
  } finally {
    texts.close();
  }
}

/** File by file, since each has only so much of long bodies. */
async function* ticketsOf(session: Session, paths: string[], texts: LongTexts) {
  const isWanted = `subject IN (FROM feed_subjects) AND ${HAS_LONG_BODY}`;
  const files = await session.all<{ filename: string }>(
    `SELECT DISTINCT filename FROM ${recordsIn(paths, "filename")} WHERE ${isWanted}`,
  );
  for (const { filename } of files) {
    const rows = await session.all<{ pos: number; body: string }>(
      `SELECT pos, body FROM ${recordsIn([filename])} WHERE ${isWanted}`,
    );
    yield rows.map(({ pos, body }) => [String(pos), texts.put(body)]);
  }
}

async function* foldRecords(session: Session, whole: string, texts: LongTexts): AsyncIterable<RecomputedTarget[]> {
  // A table, since each of the query's scans of the files would hold pages of long bodies.
  const records = "feed_records";
  await session.run(`
    CREATE TEMP TABLE ${records} AS SELECT * REPLACE (CASE WHEN ${HAS_LONG_BODY} THEN NULL ELSE body END AS body)
    FROM ${whole} WHERE ${OF_USER} OR ${IS_POST} OR kind IN ('void', 'unvoid')`);
  const sql = `
    SELECT *, subject IN (${NEWLY_CORRECTED}) AS "isCorrected" FROM (
      SELECT ${AS_RECORD}, pos, member AS reader FROM ${originalsIn(`(FROM ${records} WHERE ${OF_USER})`)} WHERE ${IS_FOLLOW}
      UNION ALL BY NAME SELECT ${AS_RECORD}, pos FROM ${records} WHERE ${IS_POST}
      UNION ALL BY NAME SELECT subject, nullif(reader, '') AS reader FROM feed_rows
    ) LEFT JOIN ${voidedIn(records)} USING (subject, pos)
    LEFT JOIN (SELECT pos::BIGINT AS pos, ticket FROM tickets) USING (pos) ORDER BY subject, reader, pos`;

  let open: RecomputedTarget | undefined;
  for await (const page of session.pages<Row>(sql)) {
    const closed: RecomputedTarget[] = [];
    let bytes = 0;
    for (const stored of page) {
      const row = stored.ticket === null ? stored : { ...stored, body: texts.get(stored.ticket) };
      bytes += row.body?.length ?? 0;
      if (bytes > PAGE_BYTES && closed.length > 0) {
        yield closed.splice(0);
        bytes = 0;
      }
      const { subject, reader, pos, stands, isCorrected } = row;
      const target =
        reader === null
          ? postTarget(postIdOf(subject) ?? "")
          : followTarget(beside(subject, reader), userOf(subject) ?? "");
      if (open && open.target.key !== target.key) closed.push(open);
      if (open?.target.key !== target.key)
        open = { target, subject, value: CLEARED, last: 0, isCorrected, isNamed: false };
      if (pos === null || !targetOf(row)) continue;
      if (!stands) open.value = advanceValue(target, open.value, [row]);
      open.isNamed ||= stands !== null;
      open.last = pos;
    }
    yield closed;
  }
  if (open) yield [open];
}

async function* heldRows({ history, partitions }: FeedAuditPorts, partition: number): AsyncIterable<string[][]> {
  const isHere = ([subject = ""]: string[]): boolean => partitionOf(subject, partitions) === partition;
  for await (const keys of history.keys(ALL_POSTS)) {
    yield keys.map((key) => [postSubject(nameInEntityKey(key)), ""]).filter(isHere);
  }
  for await (const keys of history.keys(ALL_FOLLOWS)) {
    yield keys.map((key) => [userSubject(lastPart(key)), bareName(nameInEntityKey(key))]).filter(isHere);
  }
}
