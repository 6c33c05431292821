import type { Activity } from "../../schemas/activity.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { pushTo } from "../collections.ts";
import type { EventLog } from "../ports/event-log.ts";
import type { Codec } from "./codec.ts";

const MAX_APPEND_BYTES = 1024 * 1024;

export interface AppendPorts {
  log: EventLog;
  codec: Codec;
  partitions: number;
}

/** Straight to the log, past the spool. It may append twice, so it is for records that are safe to repeat. */
export async function appendActivity({ log, codec, partitions }: AppendPorts, records: Activity[]): Promise<void> {
  let [byPartition, bytes] = [new Map<number, KeyedRecord[]>(), 0];
  for (const record of records) {
    const value = await codec.encode("activity", record);
    pushTo(byPartition, partitionOf(record.subject, partitions), { key: record.subject, value });
    bytes += value.length;
    if (bytes < MAX_APPEND_BYTES && record !== records.at(-1)) continue;
    await log.append("activity", byPartition);
    [byPartition, bytes] = [new Map(), 0];
  }
}
