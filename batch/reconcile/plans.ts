import { randomBytes } from "node:crypto";
import { readFloor } from "../../core/counts/floor.ts";
import type { PartitionJob } from "../../core/ports/jobs.ts";
import { planName } from "../../schemas/archive-layout.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { saveJson } from "../archive/save-json.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";

/** Each partition has a part of its old history checked at least this often. */
const NIGHTS_PER_ROUND = 8;

/** Kept in the archive before a run does anything. */
export interface Plan {
  startedAt: string;
  partitions: number[];
}

export function newRunId(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:]|\.\d+/g, "")}-${randomBytes(3).toString("hex")}`;
}

/** Records which partitions a new run is to do, and gives its id. */
export async function beginRun({ archive, engine, now }: WholeLogPorts, partitions: number[]): Promise<string> {
  const run = newRunId(now());
  const plan: Plan = { startedAt: new Date(now()).toISOString(), partitions };
  await saveJson(engine, plan, (file) => archive.store.createIfAbsent(planName(run), file));
  return run;
}

/** Every partition, and a check of those that have gone longest without one, so that damage anywhere is found. */
export async function planNightly(ports: WholeLogPorts): Promise<PartitionJob[]> {
  const partitions = allPartitions(ports.partitions);
  const floors = await Promise.all(partitions.map((partition) => readFloor(ports.history, partition)));
  const checkedAt = (partition: number): number => floors[partition]?.rederivedAt ?? 0;
  const stalest = partitions
    .toSorted((a, b) => checkedAt(a) - checkedAt(b))
    .slice(0, Math.ceil(partitions.length / NIGHTS_PER_ROUND));
  const run = await beginRun(ports, partitions);
  return partitions.map((partition) => ({ run, partition, full: false, checks: stalest.includes(partition) }));
}
