import type { Command } from "commander";
import { pino } from "pino";
import { type Foundation, type Installation, install, layFoundation } from "./installation.ts";
import { openStores } from "./open-stores.ts";
import { EXIT, print, type Result } from "./output.ts";
import { readSettings } from "./settings.ts";

/** Opens the stores for one task, and prints its result. A task that prints for itself gives nothing. */
export async function withFoundation(
  command: Command,
  task: (foundation: Foundation) => Promise<Result | undefined>,
): Promise<void> {
  const settings = readSettings(process.env);
  const logger = pino(
    { level: settings.logLevel, base: null, timestamp: pino.stdTimeFunctions.isoTime },
    process.stderr,
  );
  const foundation = await layFoundation(await openStores(settings, logger, Date.now), settings, logger, Date.now);
  try {
    const result = await task(foundation);
    if (!result) return;
    await print(`${wantsJson(command) ? JSON.stringify(result.json) : result.text}\n`);
    process.exitCode = result.needsAttention ? EXIT.attention : EXIT.done;
  } finally {
    await foundation.close();
  }
}

export function withInstallation(
  command: Command,
  task: (installation: Installation) => Promise<Result | undefined>,
): Promise<void> {
  return withFoundation(command, async (foundation) => task(await install(foundation)));
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals().json === true;
}
