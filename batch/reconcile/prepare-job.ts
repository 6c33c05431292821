import { HARMLESS_LEAD_MS } from "../../core/counts/clock-leads.ts";
import type { PartitionJob } from "../../core/ports/jobs.ts";
import { snapshotFolder } from "../../schemas/archive-layout.ts";
import type { CountTables } from "../../schemas/commits.ts";
import { LOG_START, type Position } from "../../schemas/log/position.ts";
import { type CatalogPorts, catalogued, forgetCatalog } from "../archive/catalog.ts";
import type { Commit } from "../archive/commits.ts";
import { proveActivity } from "../archive/prove-files.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import type { ComparePorts } from "../audit/compare-span.ts";
import { NO_TABLES } from "../job/count-tables.ts";
import type { JobOrder } from "../job/run-job.ts";
import type { Cut } from "./cut.ts";
import { nextCheck } from "./old-history.ts";

export interface PreparePorts extends WholeLogPorts, ComparePorts, CatalogPorts {
  leastChecked?: number;
}

export interface Prepared extends JobOrder {
  /** Where the next check of old history begins, if this job makes one. */
  checkedUpTo: Position | undefined;
}

/** Decides whether a job can go on from the tables, and proves the files that it will read. */
export async function prepareJob(
  ports: PreparePorts,
  job: PartitionJob,
  commit: Commit<CountTables>,
  { cut, floor, followsLoss }: Cut,
): Promise<Prepared> {
  const { archive } = ports;
  const { partition } = job;
  const span = { partition, floor: floor?.position ?? 0, cut };
  const isFirst = commit.number === 0 && span.floor === LOG_START;
  const base = isFirst ? { ...NO_TABLES, cut: LOG_START } : commit.state;
  const wasClockAhead = (floor?.clock ?? 0) - ports.now() > HARMLESS_LEAD_MS.days;
  // The commit was read before the cut was made, so tables beyond it are of another log.
  const canGoOn = !job.full && floor && base && base.cut < cut && !followsLoss && !wasClockAhead;
  await proveActivity(ports, partition, floor, !canGoOn);

  if (canGoOn) {
    const segments = await catalogued(ports, partition);
    const check = job.checks ? await nextCheck(archive, segments, floor, ports.leastChecked) : undefined;
    // A full run costs no more then, and also finds the rows that no record accounts for.
    if (!check?.isWhole) {
      return { span: { ...span, full: false }, segments, base, checked: check?.stretch, checkedUpTo: check?.next };
    }
  }
  await archive.checkChain(await archive.files("activity", partition), 0, [span.floor, cut]);
  await forgetCatalog(ports, partition);
  await archive.store.removeFolder(snapshotFolder(partition));
  return {
    span: { ...span, full: true },
    segments: await catalogued(ports, partition),
    base: NO_TABLES,
    checkedUpTo: 0,
  };
}
