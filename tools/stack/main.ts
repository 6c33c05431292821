import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Argument, Command } from "commander";
import { portsFile } from "./ports.ts";
import { missingPrerequisites } from "./prerequisites.ts";
import { openStack, type Stack } from "./stack.ts";

const DEFAULT_DIR = fileURLToPath(new URL("../../.stack", import.meta.url));

const ACTIONS = { start, stop, status, reset };

async function start(dir: string): Promise<void> {
  const missing = missingPrerequisites().map(({ tool, install }) => `${tool} is missing. Install it: ${install}`);
  if (missing.length > 0) throw new Error(missing.join("\n"));
  const stack = await openStack(dir, console.error);
  await stack.start();
  for (const [name, value] of Object.entries(stack.settings)) console.log(`export ${name}=${value}`);
}

async function stop(dir: string): Promise<void> {
  await (await existingStack(dir))?.stop();
}

async function status(dir: string): Promise<void> {
  const servers = await (await existingStack(dir))?.status();
  for (const { name, state, address, pid } of servers ?? []) {
    console.log(`${name.padEnd(15)}${state.padEnd(9)}${address}${pid === undefined ? "" : `  pid ${pid}`}`);
  }
  if (!servers?.every(({ state }) => state === "ready")) process.exitCode = 1;
}

async function reset(dir: string): Promise<void> {
  const stack = await existingStack(dir);
  if (!stack) return;
  await stack.reset();
  console.error(`Deleted the servers' data in ${dir}.`);
}

async function existingStack(dir: string): Promise<Stack | undefined> {
  if (existsSync(portsFile(dir))) return openStack(dir, console.error);
  console.error(`There is no stack in ${dir}. Name another with --dir, or create one with "start".`);
  return undefined;
}

try {
  await new Command("npm run stack --")
    .description("Runs Kafka, a schema registry, Redis and HBase on 127.0.0.1, without Docker.")
    .addArgument(new Argument("[action]", "reset deletes all data").choices(Object.keys(ACTIONS)).default("start"))
    .option("--dir <dir>", "where data, logs and ports are kept", DEFAULT_DIR)
    // npm runs a script in the project's root, and passes the directory that the user typed it in as INIT_CWD.
    .action((action: keyof typeof ACTIONS, { dir }) => ACTIONS[action](resolve(process.env.INIT_CWD ?? ".", dir)))
    .parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
