import { randomUUID } from "node:crypto";
import { planNightly, reconcilePartition } from "../batch/reconcile.ts";
import { sweepLinks } from "../batch/sweep-links.ts";
import { archiveAll, archivers } from "../batch/whole-log.ts";
import { MINUTE_MS } from "../core/limits.ts";
import type { NightlyWork } from "../core/ports/jobs.ts";
import { nextEvent, pause } from "../core/waiting.ts";
import { CommandProcessor } from "../processors/command-processor.ts";
import { CountProcessor } from "../processors/count-processor.ts";
import { allPartitions } from "../schemas/partitioner.ts";
import type { ApiPorts } from "../serving/http/api-ports.ts";
import { COUNTING_STAGE } from "./catch-up.ts";
import type { Installation } from "./installation.ts";
import { asTrouble, RETRY_MS, type Supervisor } from "./supervisor.ts";

const FETCH_WAIT_MS = 500;
/** A worker that misses its announcements for `PRESENCE_MS` loses its partitions to the others. */
const ANNOUNCE_MS = 1000;
const PRESENCE_MS = 5000;
/** This process's own writes wake the shipper at once. What a dead process left is looked for this often. */
const SPOOL_POLL_MS = 250;
/** Between small shipments. Each costs every later stage a round trip, however few its events. */
const LINGER_MS = 25;
/** So that a revocation, an edit or a deletion reaches every edge within a second. */
const REFRESH_MS = 250;
const AGREE_SALTS_MS = 5000;
const SWEEP_MS = 10 * MINUTE_MS;
const REPORT_PROGRESS_MS = 5000;
const ARCHIVE_CHECK_MS = MINUTE_MS;

/** An installation, with what only a server has. */
export interface Served extends Installation, ApiPorts {}

type StartRole = (served: Served, supervisor: Supervisor) => void;

export const ROLES = { api, processor, archiver, batch } satisfies Record<string, StartRole>;
export type Role = keyof typeof ROLES;

function api({ shipper, producer, directory, links, salts, streams }: Served, supervisor: Supervisor): void {
  const ship = async (): Promise<void> => {
    if (!(await shipper.step())) await nextEvent(producer, "spooled", SPOOL_POLL_MS);
    else if (!shipper.hasFullShipment) await pause(LINGER_MS);
  };
  supervisor.repeat("shipper", ship);
  supervisor.repeat("directory", () => directory.refresh(), REFRESH_MS);
  supervisor.repeat("link changes", () => links.refresh(), REFRESH_MS);
  supervisor.repeat("streams", () => streams.step(supervisor.signal));
  supervisor.repeat("visitor salts", () => salts.agree(), AGREE_SALTS_MS);
}

function processor(installation: Installation, supervisor: Supervisor): void {
  const commands = new CommandProcessor(installation);
  supervisor.repeat(
    "commands",
    () => commands.step(FETCH_WAIT_MS),
    0,
    () => commands.close(),
  );

  const counts = new CountProcessor(installation);
  const share = joinStage(installation, supervisor, COUNTING_STAGE);
  const retryAt = new Map<number, number>();
  const step = async (): Promise<void> => {
    const due = share().filter((partition) => (retryAt.get(partition) ?? 0) <= performance.now());
    if (due.length === 0) return pause(RETRY_MS / 10);
    const failures = await counts.step(due, FETCH_WAIT_MS);
    for (const partition of due) {
      supervisor.note(`counts of partition ${partition}`, failures.get(partition));
      if (failures.has(partition)) retryAt.set(partition, performance.now() + RETRY_MS);
    }
  };
  supervisor.repeat("counts", step, 0, () => counts.close());
  const report = async (): Promise<void> => {
    const cursors = counts.cursors(share());
    if (cursors.length > 0) await installation.log.reportProgress("activity", COUNTING_STAGE, cursors);
  };
  supervisor.repeat("lag reports", report, REPORT_PROGRESS_MS);
}

function archiver(installation: Installation, supervisor: Supervisor): void {
  const share = joinStage(installation, supervisor, "archive");
  const step = async (): Promise<void> => {
    for await (const { archiver, source, held } of archivers(installation)) {
      if (supervisor.signal.aborted || !share().includes(source.partition)) continue;
      const failure = await archiver.archiveDue(held.nextOffset).then(() => undefined, asTrouble);
      supervisor.note(`archive of ${source.topic} partition ${source.partition}`, failure);
    }
  };
  supervisor.repeat("archiver", step, ARCHIVE_CHECK_MS);
}

function batch(installation: Installation, supervisor: Supervisor): void {
  const { settings, calendar, logger } = installation;
  const nightly: NightlyWork = {
    cron: settings.reconcileCron,
    timeZone: calendar.timeZone,
    async plan() {
      await archiveAll(installation, ["commands"]);
      return planNightly(installation);
    },
    async perform(job) {
      const { events, drift, durationMs } = await reconcilePartition(installation, job);
      logger[drift > 0 ? "warn" : "info"]({ ...job, events, drift, durationMs }, "reconciled");
    },
  };
  supervisor.watch(installation.jobs.work(nightly, supervisor.signal));
  supervisor.repeat("link sweep", () => sweepLinks(installation, supervisor.signal), SWEEP_MS);
}

/** Announces this process as a worker of the stage. Gives its share of the partitions: all, until it knows of others. */
function joinStage({ presence, partitions }: Installation, supervisor: Supervisor, stage: string): () => number[] {
  const worker = randomUUID();
  let share = allPartitions(partitions);
  const announce = async (): Promise<void> => {
    await presence.announce(stage, worker, PRESENCE_MS);
    const workers = await presence.workers(stage);
    if (workers.includes(worker))
      share = allPartitions(partitions).filter((each) => workers[each % workers.length] === worker);
  };
  supervisor.repeat(`${stage} presence`, announce, ANNOUNCE_MS, () => presence.leave(stage, worker));
  return () => share;
}
