import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { someOf, wholeNumber } from "../../cli/option-parsers.ts";
import { askRedis } from "../stack/servers/redis.ts";
import { openStack, type Stack } from "../stack/stack.ts";
import { killGroup, removeRun } from "./clean-up.ts";
import { PARTS, type PartOptions, type Run } from "./parts.ts";
import type { Bench } from "./rounds.ts";
import { STAGES } from "./stages.ts";
import { SHAPES, type TrafficFile, writeTraffic } from "./traffic.ts";

const SUBJECTS = SHAPES["long-tail"];
const NAMES = Object.keys(PARTS);

/** What `--quick` stands for, unless an option says otherwise. */
const QUICK = { only: ["redirects"], seconds: 2, links: 20_000 };

const dir = process.env.BENCH_DIR as string;
// The process that would clean up has been killed.
process.on("disconnect", () => {
  removeRun(dir);
  killGroup(process.pid);
});
process.channel?.unref();

const options = new Command("bench")
  .description(
    "Measures Tallyhouse beside its peers on made-up traffic, and checks every count. It starts its own servers.",
  )
  .addOption(new Option("--mode <mode>").choices(["embedded", "cluster", "both"]).default("both"))
  .addOption(new Option("--quick", "the headline ratios, in about three minutes").default(false).implies(QUICK))
  .option("--only <parts>", `some of ${NAMES}`, someOf(NAMES), NAMES)
  .option("--shapes <names>", `some of ${Object.keys(SHAPES)}`, someOf(Object.keys(SHAPES)), Object.keys(SHAPES))
  .option("--rounds <number>", "how often each pair is run", wholeNumber(1, 100), 3)
  .option("--events <number>", "how many go through the stages", wholeNumber(1000, 100_000_000), 1_000_000)
  .option("--ids", "give every event an id for live to remember, as a file's lines have", false)
  .addOption(new Option("--through <stage>", "stop after this stage").choices(STAGES))
  .option(
    "--links <number>",
    "how many are created, and the most subjects of a pair",
    wholeNumber(1000, 10_000_000),
    SUBJECTS,
  )
  .option(
    "--rate <number>",
    "events a second, for the run that measures how soon they are visible",
    wholeNumber(1, 1e6),
    19_000,
  )
  .option(
    "--aged-days <number>",
    "how many days of hourly files the aged installation has",
    wholeNumber(2, 10_000),
    1095,
  )
  .option("--old-subjects <number>", "how many the large partition has", wholeNumber(1000, 1e9), 10_000_000)
  .option("--likers <number>", "how many like the large post", wholeNumber(10_000, 10_000_000), 1_000_000)
  .option("--users <number>", "how many are in the made-up graph of follows", wholeNumber(100, 1_000_000), 2000)
  .option("--edges <file>", "a graph to use instead: a follower and the one followed on each line")
  .option(
    "--thresholds <numbers>",
    "to try the hybrid feed with",
    (text) => text.split(",").map(wholeNumber(1, 1e9)),
    [100, 1000],
  )
  .option("--followers <number>", "how many follow the large author", wholeNumber(100, 10_000_000), 1_000_000)
  .option("--workspaces <number>", "how many are made", wholeNumber(10, 100_000), 10_000)
  .option("--cached <number>", "how many subjects fill the cache", wholeNumber(10_000, 100_000_000), 10_000_000)
  .option("--seconds <number>", "the length of each run of requests", wholeNumber(1, 600), 10)
  .parse()
  .opts<PartOptions & Pick<Bench, "rate" | "rounds" | "agedDays"> & { quick: boolean; mode: string; only: string[] }>();

let written: Promise<TrafficFile> | undefined;
function trafficFile(): Promise<TrafficFile> {
  const traffic = { events: options.events, subjects: SUBJECTS, endsAt: Date.now(), hasLikes: true };
  written ??= writeTraffic(join(dir, "events.ndjson"), traffic);
  return written;
}

async function measure(mode: string, stack?: Stack): Promise<void> {
  let installations = 0;
  const run: Run = {
    ...options,
    isQuick: options.quick,
    mode,
    stack,
    trafficFile,
    installation() {
      const namespace = `bench${++installations}`;
      return { ...stack?.settings, TALLYHOUSE_NAMESPACE: namespace, TALLYHOUSE_DATA_DIR: join(dir, mode, namespace) };
    },
    async emptyRedis() {
      if (stack) await askRedis(stack.ports.redis, "FLUSHALL", "ASYNC");
    },
  };
  for (const [name, measurePart] of Object.entries(PARTS)) {
    if (!options.only.includes(name)) continue;
    await run.emptyRedis();
    await measurePart(run);
  }
}

console.log(`${availableParallelism()} × ${cpus()[0]?.model}; Node ${process.version}`);
if (options.mode !== "cluster") await measure("embedded");
if (options.mode !== "embedded") {
  const stack = await openStack(join(dir, "stack"));
  await stack.start();
  await measure("cluster", stack);
}
