import { readFloor } from "../../core/counts/floor.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { countsFolder } from "../../schemas/archive-layout.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { LOG_START } from "../../schemas/log/position.ts";
import { beginRun } from "../reconcile/plans.ts";
import { type ReconcilePorts, reconcilePartition } from "../reconcile/reconcile.ts";

/**
 * Reconciles the partitions, so that the corrections in them take effect. A toggle that came during a run was counted
 * against words that may since have been voided, and is flagged; so a partition that has moved on gets a second run.
 */
export async function applyCorrections(ports: ReconcilePorts, partitions: number[]): Promise<void> {
  if (partitions.length === 0) return;
  const due = [];
  for (const partition of allPartitions(ports.partitions)) {
    if (partitions.includes(partition) || (await lacksTables(ports, partition))) due.push(partition);
  }
  await reconcileEach(ports, await reconcileEach(ports, due));
}

/** As after an upgrade. The public tables would otherwise have some partitions' history, and none of the others'. */
async function lacksTables({ archive, history }: ReconcilePorts, partition: number): Promise<boolean> {
  if ((await archive.store.list(countsFolder(partition))).length > 0) return false;
  return ((await readFloor(history, partition))?.position ?? 0) > LOG_START;
}

/** Gives those that have moved on. */
async function reconcileEach(ports: ReconcilePorts, partitions: number[]): Promise<number[]> {
  if (partitions.length === 0) return [];
  const run = await beginRun(ports, partitions);
  const movedOn = await sideBySide(partitions, ports.engine.jobsAtOnce, async (partition) => {
    const { to } = await reconcilePartition(ports, { run, partition, full: false });
    return ((await ports.log.ranges("activity"))[partition]?.nextOffset ?? 0) > to.offset;
  });
  return partitions.filter((_, at) => movedOn[at]);
}
