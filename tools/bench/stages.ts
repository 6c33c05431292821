import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Environment } from "../../app/settings/variables.ts";
import { archiveBytes } from "./bytes-in.ts";
import { checkCountsOf } from "./check-counts.ts";
import type { Bench, Figures } from "./rounds.ts";
import type { Measured, Stage } from "./stage.ts";
import type { TrafficFile } from "./traffic.ts";

/** Built, so that no TypeScript loader adds to its time or memory. */
const STAGE_SCRIPT = fileURLToPath(new URL("../../dist/tools/bench/stage.js", import.meta.url));

export const STAGES = ["ingest", "live", "archive", "reconcile", "replay", "replay --from"] as const;

export interface StageOptions {
  events: number;
  ids: boolean;
  through?: Stage | undefined;
}

export async function runStage(env: Environment, stage: Stage, input = ""): Promise<Measured> {
  const { stdout } = await promisify(execFile)(process.execPath, [STAGE_SCRIPT, stage, input], { env });
  return JSON.parse(stdout);
}

export async function stageFigures(env: Environment, stage: Stage, events: number, input = ""): Promise<Figures> {
  const { seconds, peakMb } = await runStage(env, stage, input);
  return { perSecond: events / seconds, peakMb };
}

export const archiveOf = (env: Environment): string => join(env.TALLYHOUSE_DATA_DIR as string, "archive");

export async function measureStages(
  {
    mode,
    installation,
    emptyRedis,
    events,
    ids,
    through,
  }: StageOptions & Pick<Bench, "mode" | "installation" | "emptyRedis">,
  { file, expected }: TrafficFile,
): Promise<void> {
  const [first, second] = [installation(), installation()];

  async function measure(env: Environment, stage: Stage, input = "", label: string = stage): Promise<void> {
    const { seconds, peakMb } = await runStage(env, stage, input);
    if (!stage.startsWith("ingest") && stage !== "archive") await checkCountsOf(env, expected);
    const rate = Math.round(events / seconds).toLocaleString("en-US");
    const unit = stage === "ingest" ? "lines/s " : "events/s";
    console.log(
      `${mode.padEnd(9)} ${label.padEnd(14)} ${rate.padStart(8)} ${unit} ${peakMb.toFixed(0).padStart(5)} MB`,
    );
  }

  // A file's lines get ids and are noted, which a pipe's are not. The later stages take the kind that was asked for.
  await measure(ids ? first : installation(), "ingest", file, "ingest NDJSON");
  if (!ids) await measure(first, "ingest -", file);
  for (const stage of STAGES) {
    if (stage === "replay --from") {
      await emptyRedis();
      await measure(second, stage, archiveOf(first));
    } else if (stage !== "ingest") await measure(first, stage);
    if (stage === "reconcile") {
      const each = Object.entries(await archiveBytes(archiveOf(first))).map(
        ([name, bytes]) => `${name} ${(bytes / events).toFixed(0)}`,
      );
      console.log(`${mode.padEnd(9)} bytes of an event: ${each.join(", ")}`);
    }
    if (stage === through) return;
  }
}
