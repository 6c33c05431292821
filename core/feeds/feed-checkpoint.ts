import { feedCheckpointKey } from "../../schemas/feeds/feed-keys.ts";
import { type CheckpointValue, decodeFeedCheckpoint, encodeFeedCheckpoint } from "../../schemas/feeds/feed-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import { Outage } from "../errors.ts";
import { readProved } from "../history-proof.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";

/** History holds every post and follow of a partition before `position`. */
export interface FeedCheckpoint extends CheckpointValue {
  position: Position;
}

export function checkpointIn(rows: Map<string, HistoryRow>, partition: number): FeedCheckpoint | undefined {
  const row = rows.get(feedCheckpointKey(partition));
  return row && { position: row.stamp, ...decodeFeedCheckpoint(row.value) };
}

export async function readFeedCheckpoint(history: HistoryStore, partition: number) {
  return checkpointIn(await history.get([feedCheckpointKey(partition)]), partition);
}

export function writeFeedCheckpoint(history: HistoryStore, partition: number, checkpoint: FeedCheckpoint) {
  const value = encodeFeedCheckpoint(checkpoint);
  return history.put([{ key: feedCheckpointKey(partition), stamp: checkpoint.position, value }]);
}

/** Rows from a history that proves to have the partition's posts and follows before `atLeast`. */
export async function readVouched(history: HistoryStore, partition: number, keys: string[], atLeast: Position) {
  const proof = { key: feedCheckpointKey(partition), atLeast, withoutRow: 0 };
  return (await readProved(history, keys, proof)) ?? Promise.reject(feedsMissing(partition));
}

export function feedsMissing(partition: number): Outage {
  const message = `History lacks posts and follows of partition ${partition}. Run \`tallyhouse reconcile\` to restore them.`;
  return new Outage("history-missing", message);
}
