import { createReadStream } from "node:fs";
import { reconcile, replay, replayFrom } from "../../app/batch/batch-runs.ts";
import { catchUp } from "../../app/catch-up.ts";
import { ingestPortsOf } from "../../app/files/ingest-ports.ts";
import { type Installation, install } from "../../app/installation.ts";
import { Archive } from "../../batch/archive/archive.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { planNightly } from "../../batch/reconcile/plans.ts";
import { reconcilePartition } from "../../batch/reconcile/reconcile.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { FolderStore } from "../../infra/archive/folder-store.ts";
import { ingest } from "../../producers/files/ingest.ts";
import { withStores } from "./open.ts";
import { peakMb } from "./peak-memory.ts";
import { secondsOf } from "./rounds.ts";

/** Runs one stage alone in this process, so that the process's peak memory is the stage's, and prints both figures. */

function ingestFile(installation: Installation, file: string, alwaysNew: boolean): Promise<unknown> {
  const ports = ingestPortsOf(installation, "default");
  return ingest(ports, { bytes: createReadStream(file), alwaysNew, onRejected() {} });
}

const STAGES = {
  ingest: (installation, file) => ingestFile(installation, file, false),
  /** As from a pipe or an edge: the events get no id, and live knows resends by their producer's mark alone. */
  "ingest -": (installation, file) => ingestFile(installation, file, true),
  live: (installation) => catchUp(installation),
  archive: (installation) => archiveAll(installation),
  async reconcile(installation) {
    const { drift } = await reconcile(installation, { full: false });
    if (drift > 0) throw new Error(`Reconcile found a drift of ${drift}.`);
  },
  async night(installation) {
    const jobs = await planNightly(installation);
    const reports = await sideBySide(jobs, installation.engine.jobsAtOnce, (job) =>
      reconcilePartition(installation, job),
    );
    if (reports.some(({ drift }) => drift > 0)) throw new Error("The night found drift.");
  },
  replay: (installation) => replay(installation),
  "replay --from": (installation, folder) =>
    replayFrom(installation, new Archive(new FolderStore(folder), installation.engine)),
} satisfies Record<string, (installation: Installation, input: string) => Promise<unknown>>;

export type Stage = keyof typeof STAGES;

export interface Measured {
  seconds: number;
  peakMb: number;
}

const [stage, input = ""] = process.argv.slice(2);
await withStores(process.env, async (foundation) => {
  const installation = await install(foundation);
  const seconds = await secondsOf(() => STAGES[stage as Stage](installation, input));
  const measured: Measured = { seconds, peakMb: peakMb() };
  console.log(JSON.stringify(measured));
});
