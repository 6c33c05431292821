import { sideBySide } from "../../core/side-by-side.ts";
import { beginRun } from "../reconcile/plans.ts";
import { type ReconcilePorts, reconcilePartition } from "../reconcile/reconcile.ts";

/**
 * Reconciles the partitions, so that the corrections in them take effect. A toggle that came during a run was counted
 * against words that may since have been voided, and is flagged; so a partition that has moved on gets a second run.
 */
export async function applyCorrections(ports: ReconcilePorts, partitions: number[]): Promise<void> {
  await reconcileEach(ports, await reconcileEach(ports, partitions));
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
