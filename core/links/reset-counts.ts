import { activity } from "../../schemas/activity.ts";
import type { PlacedCommand } from "../../schemas/command.ts";
import { LINK_COMMANDS, type Link, linkSubject } from "../../schemas/link.ts";
import { partitionOf } from "../../schemas/partitioner.ts";
import type { KeyedRecord } from "../../schemas/record-pack.ts";
import type { WriteToken } from "../../schemas/token.ts";
import type { Codec } from "../codec.ts";
import { chunks, groupBy } from "../collections.ts";
import type { EventLog } from "../ports/event-log.ts";

const RECORDS_PER_APPEND = 2000;

export interface ResetPorts {
  log: EventLog;
  codec: Codec;
  partitions: number;
}

/** With the command's position as its sequence, so that live drops a repeat however late a zombie sends it. */
const producerOf = (metric: string): string => `reset-${metric}`;

/** For claims that have won, before their links are written: no click on a new link can then precede its reset. */
export async function resetCounts({ log, codec, partitions }: ResetPorts, won: PlacedCommand[]): Promise<void> {
  const records: KeyedRecord[] = [];
  for (const { command, position } of won) {
    const subject = linkSubject(command.key);
    for (const metric of LINK_COMMANDS.create.parse(JSON.parse(command.body)).resets) {
      const identity = { id: `${command.id}.${metric}`, producer: producerOf(metric), sequence: position };
      const reset = activity({ kind: "reset", subject, metric, time: command.time, ...identity });
      records.push({ key: subject, value: await codec.encode("activity", reset) });
    }
  }
  for (const some of chunks(records, RECORDS_PER_APPEND)) {
    await log.append(
      "activity",
      groupBy(some, ({ key }) => partitionOf(key, partitions)),
    );
  }
}

/** Names the resets that came with these links, given the last metric that their claims listed. */
export function tokenOfResets(links: Link[], metric: string, partitions: number): WriteToken {
  const inOrder = links.toSorted((a, b) => a.position - b.position);
  const sequences = new Map(inOrder.map(({ key, position }) => [partitionOf(linkSubject(key), partitions), position]));
  return { producer: producerOf(metric), sequences };
}
