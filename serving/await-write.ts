import { unlessOutage } from "../core/errors.ts";
import type { FeedCache } from "../core/ports/feed-cache.ts";
import type { Reason } from "../core/shapes.ts";
import { waitUntil } from "../core/waiting.ts";
import { markEntry } from "../schemas/counts/live-values.ts";
import { partitionOf } from "../schemas/log/partitioner.ts";
import type { Position } from "../schemas/log/position.ts";
import type { WriteToken } from "../schemas/log/token.ts";
import type { ReadPorts } from "./counts/merged-rows.ts";

const MAX_WAIT_MS = 5000;

/** The reasons to doubt a subject that are left when the waiting is over. */
export type Doubts = (subject: string) => Reason[];

/** Waits until live has counted the write in these subjects' partitions. */
export async function awaitWrite(ports: ReadPorts, token: WriteToken, subjects: string[]): Promise<Doubts> {
  const homeOf = (subject: string): number => partitionOf(subject, ports.partitions);
  const { unseen } = await countedIn(ports, token, subjects.map(homeOf));
  return (subject) => (unseen.has(homeOf(subject)) ? ["write-not-seen"] : []);
}

/** For a read across all partitions. */
export async function awaitWholeWrite(ports: ReadPorts, token: WriteToken | undefined): Promise<Reason[]> {
  return token && (await countedIn(ports, token, touchedBy(ports, token))).unseen.size > 0 ? ["write-not-seen"] : [];
}

/** Counting finds where in the log the write is. Feeds have it once they are that far too. */
export async function awaitFeeds(ports: ReadPorts & { feedCache: FeedCache }, token: WriteToken): Promise<boolean> {
  const startedAt = performance.now();
  const { unseen, reached } = await countedIn(ports, token, touchedBy(ports, token));
  const isFed = async (): Promise<boolean> => {
    const progress = await unlessOutage(ports.feedCache.progress());
    return [...reached].every(([partition, position]) => (progress?.get(partition)?.position ?? 0) >= position);
  };
  return unseen.size === 0 && waitUntil(isFed, MAX_WAIT_MS - (performance.now() - startedAt));
}

function touchedBy({ partitions }: ReadPorts, token: WriteToken): number[] {
  return [...token.sequences.keys()].filter((partition) => partition < partitions);
}

/** The producer's mark shows how far a write has got. `reached` has live's checkpoint when it was seen. */
async function countedIn({ live }: ReadPorts, token: WriteToken, partitions: number[]) {
  const mark = markEntry(token.producer);
  const unseen = new Set(partitions.filter((partition) => token.sequences.has(partition)));
  const reached = new Map<number, Position>();
  const isSeen = async (): Promise<boolean> => {
    const views = await unlessOutage(live.readMany(new Map([...unseen].map((each) => [each, { entries: [mark] }]))));
    for (const [partition, { entries, state }] of views ?? []) {
      if (!(Number(entries.get(mark)) >= (token.sequences.get(partition) as number))) continue;
      unseen.delete(partition);
      reached.set(partition, state.checkpoint);
    }
    return unseen.size === 0;
  };
  if (unseen.size > 0) await waitUntil(isSeen, MAX_WAIT_MS);
  return { unseen, reached };
}
