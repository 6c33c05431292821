import type { Receipt, Unreached } from "../../../core/audit/corrections.ts";
import { isoTime } from "../../../core/calendar.ts";
import { readFloor } from "../../../core/counts/floor.ts";
import { DAY_MS } from "../../../core/limits.ts";
import type { Topic } from "../../../schemas/avro.ts";
import { allPartitions } from "../../../schemas/log/partitioner.ts";
import { offsetOf, type Position, positionOf } from "../../../schemas/log/position.ts";
import { currentShape } from "../../archive/whole-log.ts";
import type { ReconcilePorts } from "../../reconcile/reconcile.ts";
import { beyondReach } from "./unreached.ts";

/** What the erasure of a person and the deletion of a workspace have in common. */

/** A round is repeated if more records have reached the archive during it. */
export const MAX_ROUNDS = 4;
/** HBase's default: a major compaction every 7 days, give or take half. */
const MAJOR_COMPACTION_MS = 10.5 * DAY_MS;
/** Kafka's default: a segment is closed after 7 days, and only a closed one is deleted. */
const SEGMENT_MS = 7 * DAY_MS;
/** For a trim that keeps nothing for its age. */
export const NEVER = 2 ** 48;

export interface FolderPurge {
  rejectedRows: number;
  unreached: Unreached[];
}

export interface RemovalPorts extends ReconcilePorts {
  /** Ships this folder's spool, and returns once feeds have taken all of the log. */
  awaitFeeds(): Promise<void>;
  /** The same for the outboxes of webhooks. */
  awaitWebhooks(): Promise<void>;
  /** Clears this data folder of what no store serves any more. */
  purgeFolder(): Promise<FolderPurge>;
}

export interface RemovalOptions {
  /** Whether to delete the reconciled part of the log now, without waiting out the time for which it is kept. */
  trimLog: boolean;
  isCluster: boolean;
  isArchiveRemote: boolean;
  usesSpark: boolean;
}

export async function logEnds({ log, partitions }: RemovalPorts, topic: Topic): Promise<Position[]> {
  const { generation } = await currentShape(log, topic, partitions);
  return (await log.ranges(topic)).map(({ nextOffset }) => positionOf(generation, nextOffset));
}

/** The last steps, once the archive and history are clean. Gives the part of the receipt that says what is left where. */
export async function removeRemains(
  ports: RemovalPorts,
  options: RemovalOptions,
): Promise<Pick<Receipt, "rejectedRows" | "finishedAt" | "lastCopies" | "unreached">> {
  await ports.feedCache.clear();
  while (await ports.feedCache.sweep());
  if (options.trimLog) await trimLog(ports);
  const { rejectedRows, unreached: failed } = await ports.purgeFolder();
  const times = timesOf(ports, options);
  const unreached = [
    ...failed.map((each) => ({ ...each, failed: true })),
    ...beyondReach(times.lastCopies, options).map((each) => ({ ...each, failed: false })),
  ];
  return { rejectedRows, ...times, unreached };
}

async function trimLog({ log, history, partitions, awaitWebhooks }: RemovalPorts): Promise<void> {
  await awaitWebhooks();
  for (const partition of allPartitions(partitions)) {
    const offset = offsetOf((await readFloor(history, partition))?.position ?? 0);
    await log.trim("activity", { partition, offset }, NEVER);
  }
}

function timesOf({ now, keepLogMs }: RemovalPorts, { trimLog, isCluster }: RemovalOptions) {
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
