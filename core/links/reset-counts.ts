import { type WorkspaceId, workspaceOf } from "../../schemas/access/workspace-names.ts";
import { activity, CLAIM_BODIES } from "../../schemas/activity.ts";
import type { PlacedCommand } from "../../schemas/command.ts";
import { LINK_COMMANDS, type Link } from "../../schemas/links/link.ts";
import { subjectOfLink } from "../../schemas/links/link-names.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { WriteToken } from "../../schemas/log/token.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { chunks, groupBy, memoize } from "../collections.ts";
import { readMetrics } from "../commands/catalog.ts";
import type { Codec } from "../log/codec.ts";
import type { EventLog } from "../ports/event-log.ts";
import type { HistoryStore } from "../ports/history-store.ts";

const RECORDS_PER_APPEND = 2000;

export interface ResetPorts {
  log: EventLog;
  codec: Codec;
  history: HistoryStore;
  partitions: number;
}

/** With the command's position as its sequence, so that live drops a repeat however late a zombie sends it. */
const producerOf = (metric: string): string => `reset-${metric}`;

/** For claims that have won, before their links are written: no click on a new link can then precede its reset. */
export async function resetCounts(ports: ResetPorts, won: PlacedCommand[]): Promise<void> {
  if (won.length === 0) return;
  const { log, codec, history, partitions } = ports;
  const metricsOf = memoize((workspace: WorkspaceId) => readMetrics(history, workspace));
  const records: KeyedRecord[] = [];
  for (const { command, position } of won) {
    const { owner, resets: tallies } = LINK_COMMANDS.create.parse(JSON.parse(command.body));
    const subject = subjectOfLink({ key: command.key, owner });
    const toggles = (await metricsOf(workspaceOf(owner))).flatMap(({ name, kind }) => (kind === "toggle" ? name : []));
    // The last tally's reset is the one that the claimant waits for.
    for (const metric of tallies.length > 0 ? [...toggles, ...tallies] : []) {
      const identity = { id: `${command.id}.${metric}`, producer: producerOf(metric), sequence: position };
      const body = CLAIM_BODIES[toggles.includes(metric) ? "toggle" : "tally"];
      const reset = activity({ kind: "reset", subject, metric, time: command.time, body, ...identity });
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
  const sequences = new Map(inOrder.map((link) => [partitionOf(subjectOfLink(link), partitions), link.position]));
  return { producer: producerOf(metric), sequences };
}
