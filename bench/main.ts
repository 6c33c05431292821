import { mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { someOf, wholeNumber } from "../cli/option-parsers.ts";
import type { Environment } from "../cli/variables.ts";
import { openStack } from "../infra/stack/stack.ts";
import { measureCacheMemory, measureHitRates } from "./cache.ts";
import { type CounterOptions, measureCounters } from "./counters.ts";
import { type LinkOptions, measureLinks } from "./links.ts";
import { measureStages, STAGES, type StageOptions } from "./stages.ts";
import { writeTraffic } from "./traffic.ts";

const SUBJECTS = 100_000;
const PARTS = ["stages", "links", "counters", "cache"] as const;

const options = new Command("bench")
  .description(
    "Measures the stages, the edge and the counters on made-up traffic, and checks every count. It starts its own servers.",
  )
  .addOption(new Option("--mode <mode>").choices(["embedded", "cluster", "both"]).default("both"))
  .option("--only <parts>", `some of ${PARTS.join(",")}`, someOf(PARTS), [...PARTS])
  .option("--events <number>", "how many go through the stages", wholeNumber(1000, 100_000_000), 1_000_000)
  .option("--ids", "give every event an id for live to remember, as a file's lines have", false)
  .addOption(new Option("--through <stage>", "stop after this stage").choices(STAGES))
  .option("--links <number>", "how many are created and then visited", wholeNumber(1000, 10_000_000), SUBJECTS)
  .option("--rate <number>", "redirects a second, for the run that measures latency", wholeNumber(1, 1e6), 19_000)
  .option("--likers <number>", "how many like the large post", wholeNumber(10_000, 10_000_000), 1_000_000)
  .option("--cached <number>", "how many subjects fill the cache", wholeNumber(10_000, 100_000_000), 10_000_000)
  .option("--seconds <number>", "the length of each run of requests", wholeNumber(1, 600), 15)
  .parse()
  .opts<
    { mode: string; only: (typeof PARTS)[number][]; cached: number } & CounterOptions &
      Omit<StageOptions, "file" | "expected"> &
      LinkOptions
  >();

const dir = await mkdtemp(join(tmpdir(), "tallyhouse-bench-"));
const file = join(dir, "events.ndjson");
try {
  console.log(`${availableParallelism()} × ${cpus()[0]?.model}; Node ${process.version}`);
  const traffic = { events: options.events, subjects: SUBJECTS, endsAt: Date.now() };
  const expected = options.only.includes("stages") ? await writeTraffic(file, traffic) : undefined;
  const measure = async (name: string, servers: Environment): Promise<void> => {
    const installation = (namespace: string): Environment => ({
      ...servers,
      TALLYHOUSE_NAMESPACE: namespace,
      TALLYHOUSE_DATA_DIR: join(dir, name, namespace),
    });
    if (expected) await measureStages(name, installation, { ...options, file, expected });
    if (options.only.includes("links")) await measureLinks(name, installation("links"), options);
    if (options.only.includes("counters")) await measureCounters(name, installation("counters"), options);
    if (!options.only.includes("cache") || name !== "cluster") return;
    await measureHitRates(installation("hits"));
    await measureCacheMemory(installation("memory"), options.cached);
  };
  if (options.mode !== "cluster") await measure("embedded", {});
  if (options.mode !== "embedded") await onServers((servers) => measure("cluster", servers));
} finally {
  await rm(dir, { recursive: true, force: true });
}

async function onServers(task: (servers: Environment) => Promise<void>): Promise<void> {
  const stack = await openStack(join(dir, "stack"));
  // The servers are detached, and would outlive an interrupted run.
  process.once("SIGINT", () => stack.reset().finally(() => process.exit(130)));
  try {
    await stack.start();
    await task(stack.settings);
  } finally {
    await stack.reset();
  }
}
