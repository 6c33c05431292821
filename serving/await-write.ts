import { unlessOutage } from "../core/errors.ts";
import { waitUntil } from "../core/waiting.ts";
import { markEntry } from "../schemas/live-values.ts";
import { partitionOf } from "../schemas/partitioner.ts";
import type { WriteToken } from "../schemas/token.ts";
import type { Reason } from "./freshness.ts";
import type { ReadPorts } from "./merged-rows.ts";

const MAX_WAIT_MS = 5000;

/** The reasons to doubt a subject that are left when the waiting is over. */
export type Doubts = (subject: string) => Reason[];

/** Waits until live has counted the write in these subjects' partitions. */
export async function awaitWrite(ports: ReadPorts, token: WriteToken, subjects: string[]): Promise<Doubts> {
  const homeOf = (subject: string): number => partitionOf(subject, ports.partitions);
  const unseen = await unseenIn(ports, token, subjects.map(homeOf));
  return (subject) => (unseen.has(homeOf(subject)) ? ["write-not-seen"] : []);
}

/** For a read across all partitions. */
export async function awaitWholeWrite(ports: ReadPorts, token: WriteToken | undefined): Promise<Reason[]> {
  const touched = [...(token?.sequences.keys() ?? [])].filter((partition) => partition < ports.partitions);
  return token && (await unseenIn(ports, token, touched)).size > 0 ? ["write-not-seen"] : [];
}

/** The producer's mark shows how far a write has got. */
async function unseenIn({ live }: ReadPorts, token: WriteToken, partitions: number[]): Promise<Set<number>> {
  const mark = markEntry(token.producer);
  const unseen = new Set(partitions.filter((partition) => token.sequences.has(partition)));
  const isSeen = async (): Promise<boolean> => {
    const views = await unlessOutage(live.readMany(new Map([...unseen].map((each) => [each, { entries: [mark] }]))));
    for (const [partition, { entries }] of views ?? []) {
      if (Number(entries.get(mark)) >= (token.sequences.get(partition) as number)) unseen.delete(partition);
    }
    return unseen.size === 0;
  };
  if (unseen.size > 0) await waitUntil(isSeen, MAX_WAIT_MS);
  return unseen;
}
