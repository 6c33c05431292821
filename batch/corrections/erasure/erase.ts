import type { Receipt, Unreached } from "../../../core/audit/corrections.ts";
import { isoTime } from "../../../core/calendar.ts";
import { readFloor } from "../../../core/counts/floor.ts";
import { Outage } from "../../../core/errors.ts";
import { DAY_MS } from "../../../core/limits.ts";
import { appendActivity } from "../../../core/log/append-activity.ts";
import { correction } from "../../../schemas/counts/corrections.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { offsetOf, type Position, positionOf } from "../../../schemas/log/position.ts";
import { currentShape } from "../../archive/whole-log.ts";
import type { ReconcilePorts } from "../../reconcile/reconcile.ts";
import { applyCorrections } from "../settle.ts";
import { type Erasure, endErasure, journalIn } from "./erasures.ts";
import { removeSnapshots, scrubReports } from "./purge-files.ts";
import { purgeCopies, purgeViews } from "./purge-views.ts";
import { rewritePartition } from "./rewrite-archive.ts";
import { type Change, withoutMentions } from "./scrub.ts";
import { beyondReach } from "./unreached.ts";

/** A round is repeated if more of the person's events have reached the archive during it. */
const MAX_ROUNDS = 4;
/** HBase's default: a major compaction every 7 days, give or take half. */
const MAJOR_COMPACTION_MS = 10.5 * DAY_MS;
/** Kafka's default: a segment is closed after 7 days, and only a closed one is deleted. */
const SEGMENT_MS = 7 * DAY_MS;
const NEVER = 2 ** 48;

export interface FolderPurge {
  rejectedRows: number;
  unreached: Unreached[];
}

export interface ErasePorts extends ReconcilePorts {
  /** Ships this folder's spool, and returns once feeds have taken all of the log. */
  awaitFeeds(): Promise<void>;
  /** Clears this data folder of what no store serves any more. */
  purgeFolder(): Promise<FolderPurge>;
}

export interface EraseOptions {
  /** Whether to delete the reconciled part of the log now, without waiting out the time for which it is kept. */
  trimLog: boolean;
  isCluster: boolean;
  isArchiveRemote: boolean;
}

/** Every step can be repeated, so an erasure that has died anywhere is finished by running it again. */
export async function erase(ports: ErasePorts, erasure: Erasure, options: EraseOptions): Promise<Receipt> {
  const partitions = allPartitions(ports.partitions);
  // Afterwards all of the person is in the archive and in history, and none in live's epochs.
  await ports.awaitFeeds();
  await applyCorrections(ports, partitions);
  let historyRows = 0;
  await rewriteArchive(ports, erasure);
  for (let round = 1, isClean = false; !isClean; round++) {
    if (round > MAX_ROUNDS) {
      throw new Outage("still-active", "Events of this person keep arriving. Stop them, and run the erasure again.");
    }
    await removeSnapshots(ports, erasure);
    const touched = await askForRecounts(ports, erasure);
    historyRows += await purgeViews(ports, erasure, await logEnds(ports));
    await ports.awaitFeeds();
    await applyCorrections(ports, touched);
    isClean = (await rewriteArchive(ports, erasure)) === 0;
  }
  await removeSnapshots(ports, erasure);
  await scrubReports(ports, erasure.actor);
  await purgeCopies(ports, erasure.actor);
  await ports.feedCache.clear();
  while (await ports.feedCache.sweep());
  if (options.trimLog) await trimLog(ports);
  const { rejectedRows, unreached: failed } = await ports.purgeFolder();

  const times = timesOf(ports, options);
  const unnamed = (text: string): string => withoutMentions(text, erasure.actor);
  const unreached = [
    ...failed.map(({ place, remedy }) => ({ place: unnamed(place), remedy: unnamed(remedy), failed: true })),
    ...beyondReach(times.lastCopies, options).map((each) => ({ ...each, failed: false })),
  ];
  const receipt = {
    id: erasure.id,
    ...(await summarize(ports, erasure)),
    historyRows,
    rejectedRows,
    ...times,
    unreached,
  };
  await endErasure(ports.archive.store, erasure);
  return receipt;
}

async function rewriteArchive(ports: ErasePorts, erasure: Erasure): Promise<number> {
  let changed = 0;
  for (const partition of allPartitions(ports.partitions)) changed += await rewritePartition(ports, erasure, partition);
  return changed;
}

/** A recount names a subject that the person had a part in, and not the person. Gives the partitions that were touched. */
async function askForRecounts(ports: ErasePorts, erasure: Erasure): Promise<number[]> {
  const sql = `SELECT DISTINCT "partition", CASE WHEN change IN ('words', 'posts', 'audiences') THEN subject END AS subject
    FROM ${await journalIn(ports.archive.store, erasure)} ORDER BY ALL`;
  const partitions = new Set<number>();
  await ports.engine.session(async (session) => {
    for await (const page of session.pages<{ partition: number; subject: string | null }>(sql)) {
      for (const { partition } of page) partitions.add(partition);
      await appendActivity(
        ports,
        page.flatMap(({ subject }) => (subject ? correction("recount", subject, ports.now()) : [])),
      );
    }
  });
  return [...partitions];
}

async function logEnds({ log, partitions }: ErasePorts): Promise<Position[]> {
  const { generation } = await currentShape(log, "activity", partitions);
  return (await log.ranges("activity")).map(({ nextOffset }) => positionOf(generation, nextOffset));
}

async function trimLog({ log, history, partitions }: ErasePorts): Promise<void> {
  for (const partition of allPartitions(partitions)) {
    const offset = offsetOf((await readFloor(history, partition))?.position ?? 0);
    await log.trim("activity", { partition, offset }, NEVER);
  }
}

async function summarize(
  { archive, engine }: ErasePorts,
  erasure: Erasure,
): Promise<Pick<Receipt, "removed" | "files">> {
  const sql = `SELECT change, count(DISTINCT ("partition", pos)) AS records, count(DISTINCT file) AS files
    FROM ${await journalIn(archive.store, erasure)} GROUP BY ROLLUP (change)`;
  const rows = await engine.session((session) =>
    session.all<{ change: Change | null; records: number; files: number }>(sql),
  );
  const removed = { words: 0, posts: 0, aboutThem: 0, anonymised: 0, audiences: 0, deadLetters: 0, notes: 0 };
  for (const { change, records } of rows) if (change) removed[change] = records;
  return { removed, files: rows.find(({ change }) => change === null)?.files ?? 0 };
}

function timesOf({ now, keepLogMs }: ErasePorts, { trimLog, isCluster }: EraseOptions) {
  const finishedAt = now();
  const trimmedAfter = finishedAt + (trimLog ? 0 : keepLogMs);
  // The trim comes with the next nightly run.
  const kafkaFilesBy = Math.max(trimmedAfter + DAY_MS, finishedAt + SEGMENT_MS);
  return {
    finishedAt: isoTime(finishedAt),
    lastCopies: {
      logTrimmedAfter: isoTime(trimmedAfter),
      kafkaFilesBy: isoTime(isCluster ? kafkaFilesBy : null),
      hbaseFilesBy: isoTime(isCluster ? finishedAt + MAJOR_COMPACTION_MS : null),
    },
  };
}
