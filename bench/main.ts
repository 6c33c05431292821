import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Command, Option } from "commander";
import { install } from "../cli/installation.ts";
import { wholeNumber } from "../cli/option-parsers.ts";
import { openStack } from "../infra/stack/stack.ts";
import { checkCounts } from "./check-counts.ts";
import { type Environment, withStores } from "./open.ts";
import type { Measured, Stage } from "./stage.ts";
import { type Expected, writeTraffic } from "./traffic.ts";

const SUBJECTS = 100_000;
/** Built, so that no TypeScript loader adds to its time or memory. */
const STAGE_SCRIPT = fileURLToPath(new URL("../dist/bench/stage.js", import.meta.url));

const STAGES = ["ingest", "live", "archive", "reconcile", "replay", "replay --from"] as const;

const { events, mode, ids, through } = new Command("bench")
  .description("Measures each stage on made-up traffic, and checks every count. It starts its own servers.")
  .option("--events <number>", "how many", wholeNumber(1000, 100_000_000), 1_000_000)
  .addOption(new Option("--mode <mode>").choices(["embedded", "cluster", "both"]).default("both"))
  .option("--ids", "give every event an id for live to remember, as a file's lines have", false)
  .addOption(new Option("--through <stage>", "stop after this stage").choices(STAGES))
  .parse()
  .opts<{ events: number; mode: string; ids: boolean; through?: Stage }>();

const dir = await mkdtemp(join(tmpdir(), "tallyhouse-bench-"));
const file = join(dir, "events.ndjson");
try {
  console.log(
    `${events.toLocaleString("en-US")} events; ${availableParallelism()} × ${cpus()[0]?.model}; Node ${process.version}`,
  );
  const expected = await writeTraffic(file, { events, subjects: SUBJECTS, endsAt: Date.now() });
  if (mode !== "cluster") await measureStages("embedded", {}, expected);
  if (mode !== "embedded") await measureOnServers(expected);
} finally {
  await rm(dir, { recursive: true, force: true });
}

async function measureOnServers(expected: Expected): Promise<void> {
  const stack = await openStack(join(dir, "stack"));
  // The servers are detached, and would outlive an interrupted run.
  process.once("SIGINT", () => stack.reset().finally(() => process.exit(130)));
  try {
    await stack.start();
    await measureStages("cluster", stack.settings, expected);
  } finally {
    await stack.reset();
  }
}

async function measureStages(name: string, servers: Environment, expected: Expected): Promise<void> {
  const installation = (namespace: string): Environment => ({
    ...servers,
    TALLYHOUSE_NAMESPACE: namespace,
    TALLYHOUSE_DATA_DIR: join(dir, name, namespace),
  });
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
    else if (stage === "replay --from") await measure(second, stage, join(dir, name, "first", "archive"));
    else await measure(first, stage);
    if (stage === through) return;
  }
}
