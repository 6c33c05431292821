import { readProgress } from "../../core/commands/command-progress.ts";
import { readFeedCheckpoint } from "../../core/feeds/feed-checkpoint.ts";
import { withReader } from "../../core/log/read-log.ts";
import {
  type Reached,
  readReached,
  readTruncation,
  stillHolds,
  type TopicPartition,
  type Truncation,
} from "../../core/log/truncation.ts";
import type { EventLog } from "../../core/ports/event-log.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveStore } from "../../core/ports/live-store.ts";
import { generationOf, offsetOf, positionOf } from "../../schemas/log/position.ts";
import type { Archive } from "../archive/archive.ts";

export interface TruncationPorts {
  log: EventLog;
  history: HistoryStore;
  live: LiveStore;
  archive: Archive;
}

/** Whether the log has lost records that any stage has read, whether or not that stage is running. It changes nothing. */
export async function findTruncation(
  { log, history, live, archive }: TruncationPorts,
  place: TopicPartition,
  generation: number,
): Promise<Truncation | undefined> {
  const { topic, partition } = place;
  const { nextOffset, witness } = await archive.end(await archive.latestFiles(topic, partition), generation);
  const stages: (Reached | undefined)[] = [{ position: positionOf(generation, nextOffset), witness }];
  if (topic === "activity")
    stages.push(await readReached(live, partition), await readFeedCheckpoint(history, partition));
  else stages.push(await readProgress(history).then((found) => found && { ...found, position: found.checkpoint }));

  const known = await readTruncation(history, place, generation);
  const unjudged = stages.flatMap((stage) =>
    stage && generationOf(stage.position) === generation && stage.position > (known?.position ?? 0) ? stage : [],
  );
  // After the stages, so that none seems to have read past the end.
  const end = (await log.ranges(topic))[partition]?.nextOffset ?? 0;
  const lost: number[] = [];
  await withReader(log, topic, async (reader) => {
    for (const { position, witness } of unjudged) {
      if (offsetOf(position) > end || (witness && !(await stillHolds(reader, partition, witness)))) lost.push(position);
    }
  });
  return lost.length > 0 ? { position: Math.max(...lost), isAccepted: false } : known;
}
