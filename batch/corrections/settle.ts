import { beginRun, type ReconcilePorts, reconcilePartition } from "../reconcile/reconcile.ts";

/**
 * Reconciles the partitions, so that the corrections in them take effect. A toggle that came during a run was counted
 * against words that may since have been voided, and is flagged; so a partition that has moved on gets a second run.
 */
export async function applyCorrections(ports: ReconcilePorts, partitions: number[]): Promise<void> {
  if (partitions.length === 0) return;
  const first = await beginRun(ports, partitions);
  const movedOn: number[] = [];
  for (const partition of partitions) {
    const { to } = await reconcilePartition(ports, { run: first, partition, full: false });
    const end = (await ports.log.ranges("activity"))[partition]?.nextOffset ?? 0;
    if (end > to.offset) movedOn.push(partition);
  }
  if (movedOn.length === 0) return;
  const second = await beginRun(ports, movedOn);
  for (const partition of movedOn) await reconcilePartition(ports, { run: second, partition, full: false });
}
