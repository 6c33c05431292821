import type { Archive } from "../../batch/archive/archive.ts";
import { archivedInstallation, restoreCommands } from "../../batch/archive/archived-commands.ts";
import { importArchive } from "../../batch/archive/import-archive.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { verifyPartition } from "../../batch/audit/verify.ts";
import { countDeadLetters } from "../../batch/corrections/dead-letters.ts";
import { beginRun, reconcilePartition } from "../../batch/reconcile/reconcile.ts";
import type { Difference, PartitionReport, Reconciled } from "../../core/audit/runs.ts";
import { sum } from "../../core/collections.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import { catchUp, catchUpFeeds } from "../catch-up.ts";
import { catchUpCommands } from "../commands-log.ts";
import { type Foundation, type Installation, install } from "../installation.ts";

/** Batch work over all partitions, one after another, in this process. */

const MAX_LISTED = 100;

export interface Verified {
  events: number;
  differences: number;
  /** Good events in the wrong partition, which no count has until they are retried. */
  misplaced: number;
  examples: Difference[];
}

export async function reconcile(
  installation: Installation,
  options: { full: boolean; acceptNewLog?: boolean; partitions?: number[] | undefined },
): Promise<Reconciled> {
  const { full, acceptNewLog = false, partitions = allPartitions(installation.partitions) } = options;
  await installation.shipper.drain();
  await archiveAll(installation, ["commands"]);
  const run = await beginRun(installation, partitions);
  const reports: PartitionReport[] = [];
  for (const partition of partitions) {
    reports.push(await reconcilePartition(installation, { run, partition, full }, { acceptNewLog }));
  }
  return {
    run,
    events: sum(reports.map(({ events }) => events)),
    drift: sum(reports.map(({ drift }) => drift)),
    deadLetters: sum(reports.map(({ deadLetters = 0 }) => deadLetters)),
    corrections: reports.flatMap(({ corrections }) => corrections).slice(0, MAX_LISTED),
  };
}

export async function verify(installation: Installation): Promise<Verified> {
  await catchUp(installation);
  await archiveAll(installation, ["commands"]);
  const verified: Verified = { events: 0, differences: 0, misplaced: 0, examples: [] };
  for (const partition of allPartitions(installation.partitions)) {
    const { events, findings } = await verifyPartition(installation, partition);
    verified.events += events;
    verified.differences += findings.count;
    verified.examples.push(...findings.listed.slice(0, MAX_LISTED - verified.examples.length));
  }
  const { misplaced } = await countDeadLetters(installation.engine, await installation.archive.activityPaths());
  return { ...verified, misplaced };
}

/** Rebuilds every view from this installation's archive, on whatever log there is now: of all partitions, or of these. */
export async function replay(foundation: Foundation, partitions?: number[]): Promise<Reconciled> {
  await restoreCommands(foundation);
  return rebuild(await install(foundation), partitions);
}

export async function replayFrom(foundation: Foundation, source: Archive): Promise<Reconciled> {
  const installation = await install(foundation, (await archivedInstallation(source, foundation.engine))?.timeZone);
  await installation.shipper.drain();
  await importArchive(installation, source);
  await catchUpCommands(installation);
  // Counting the import live as well would only double the work.
  return rebuild({ ...installation, awaitLive: async () => {} });
}

async function rebuild(installation: Installation, partitions?: number[]): Promise<Reconciled> {
  const reconciled = await reconcile(installation, { full: true, acceptNewLog: true, partitions });
  await installation.feedCache.clear();
  await catchUp(installation);
  await catchUpFeeds(installation);
  return reconciled;
}
