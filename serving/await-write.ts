import { unlessOutage } from "../core/errors.ts";
import { waitUntil } from "../core/waiting.ts";
import { markEntry } from "../schemas/live-values.ts";
import { partitionOf } from "../schemas/partitioner.ts";
import type { WriteToken } from "../schemas/token.ts";
import type { ReadPorts, Reason } from "./merged-rows.ts";

const MAX_WAIT_MS = 5000;

/**
 * Waits until live has counted the write in these subjects' partitions, which its producer's mark shows. Gives the
 * doubts about a subject that are left when the time is up.
 */
export async function awaitWrite(
  { live, partitions }: ReadPorts,
  token: WriteToken,
  subjects: string[],
): Promise<(subject: string) => Reason[]> {
  const mark = markEntry(token.producer);
  const unseen = new Set(
    subjects.map((subject) => partitionOf(subject, partitions)).filter((each) => token.sequences.has(each)),
  );
  const check = async (partition: number): Promise<void> => {
    const view = await unlessOutage(live.read(partition, { entries: [mark] }));
    if (Number(view?.entries.get(mark)) >= (token.sequences.get(partition) as number)) unseen.delete(partition);
  };
  await waitUntil(() => Promise.all([...unseen].map(check)).then(() => unseen.size === 0), MAX_WAIT_MS);
  return (subject) => (unseen.has(partitionOf(subject, partitions)) ? ["write-not-seen"] : []);
}
