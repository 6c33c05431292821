import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { install } from "../cli/installation.ts";
import type { Environment } from "../cli/variables.ts";
import { checkCounts } from "./check-counts.ts";
import { withStores } from "./open.ts";
import type { Measured, Stage } from "./stage.ts";
import type { Expected } from "./traffic.ts";

/** Built, so that no TypeScript loader adds to its time or memory. */
const STAGE_SCRIPT = fileURLToPath(new URL("../dist/bench/stage.js", import.meta.url));

export const STAGES = ["ingest", "live", "archive", "reconcile", "replay", "replay --from"] as const;

export interface StageOptions {
  file: string;
  events: number;
  expected: Expected;
  ids: boolean;
  through?: Stage | undefined;
}

export async function measureStages(
  name: string,
  installation: (namespace: string) => Environment,
  { file, events, expected, ids, through }: StageOptions,
): Promise<void> {
  const [first, second] = [installation("first"), installation("second")];

  async function measure(env: Environment, stage: Stage, input = ""): Promise<void> {
    const { stdout } = await promisify(execFile)(process.execPath, [STAGE_SCRIPT, stage, input], { env });
    const { seconds, peakMb }: Measured = JSON.parse(stdout);
    if (!stage.startsWith("ingest") && stage !== "archive") {
      await withStores(env, async (foundation) => checkCounts(await install(foundation), expected));
    }
    const rate = Math.round(events / seconds).toLocaleString("en-US");
    console.log(
      `${name.padEnd(9)} ${stage.padEnd(14)} ${rate.padStart(8)} events/s ${peakMb.toFixed(0).padStart(5)} MB`,
    );
  }

  for (const stage of STAGES) {
    if (stage === "ingest") await measure(first, ids ? "ingest" : "ingest -", file);
    else if (stage === "replay --from")
      await measure(second, stage, join(first.TALLYHOUSE_DATA_DIR as string, "archive"));
    else await measure(first, stage);
    if (stage === through) return;
  }
}
