import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Argument, Command } from "commander";
import { type Group, openGroup } from "./group.ts";
import { portsFile } from "./ports.ts";
import { missingPrerequisites } from "./prerequisites.ts";
import { hasSpark, SPARK_INSTALL, SPARK_SERVERS, sparkSettings } from "./servers/spark.ts";
import { openStack } from "./stack.ts";

const DEFAULT_DIR = fileURLToPath(new URL("../../.stack", import.meta.url));

/** Spark has a folder and ports of its own, so that it can be added to a stack, or run with none. */
const sparkDir = (dir: string): string => join(dir, "spark");
const openSpark = (dir: string): Promise<Group> => openGroup(sparkDir(dir), SPARK_SERVERS, console.error);

const ACTIONS = { start, spark, stop, status, reset };

async function start(dir: string): Promise<void> {
  const missing = missingPrerequisites().map(({ tool, install }) => `${tool} is missing. Install it: ${install}`);
  if (missing.length > 0) throw new Error(missing.join("\n"));
  const stack = await openStack(dir, console.error);
  await stack.start();
  printSettings(stack.settings);
}

async function spark(dir: string): Promise<void> {
  if (!hasSpark()) throw new Error(`Spark is missing. Install it: ${SPARK_INSTALL}`);
  const group = await openSpark(dir);
  await group.start();
  printSettings(sparkSettings(group.instance("spark")));
}

function printSettings(settings: Record<string, string>): void {
  for (const [name, value] of Object.entries(settings)) {
    console.log(`export ${name}=${/^[\w:/.,-]*$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`}`);
  }
}

async function stop(dir: string): Promise<void> {
  for (const group of await existingGroups(dir)) await group.stop();
}

async function status(dir: string): Promise<void> {
  const servers = (await Promise.all((await existingGroups(dir)).map((group) => group.status()))).flat();
  for (const { name, state, address, pid } of servers) {
    console.log(`${name.padEnd(15)}${state.padEnd(9)}${address}${pid === undefined ? "" : `  pid ${pid}`}`);
  }
  if (servers.length === 0 || servers.some(({ state }) => state !== "ready")) process.exitCode = 1;
}

async function reset(dir: string): Promise<void> {
  const groups = await existingGroups(dir);
  for (const group of groups) await group.reset();
  if (groups.length > 0) console.error(`Deleted the servers' data in ${dir}.`);
}

async function existingGroups(dir: string): Promise<Group[]> {
  const groups = [
    ...(existsSync(portsFile(dir)) ? [await openStack(dir, console.error)] : []),
    ...(existsSync(portsFile(sparkDir(dir))) ? [await openSpark(dir)] : []),
  ];
  if (groups.length === 0)
    console.error(`There is no stack in ${dir}. Name another with --dir, or create one with "start".`);
  return groups;
}

try {
  await new Command("npm run stack --")
    .description("Runs Kafka, a schema registry, Redis and HBase on 127.0.0.1, without Docker.")
    .addArgument(
      new Argument("[action]", "spark starts a Spark master and two workers; reset deletes all data")
        .choices(Object.keys(ACTIONS))
        .default("start"),
    )
    .option("--dir <dir>", "where data, logs and ports are kept", DEFAULT_DIR)
    // npm runs a script in the project's root, and passes the directory that the user typed it in as INIT_CWD.
    .action((action: keyof typeof ACTIONS, { dir }) => ACTIONS[action](resolve(process.env.INIT_CWD ?? ".", dir)))
    .parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
