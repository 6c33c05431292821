import { pino } from "pino";
import { type Foundation, layFoundation } from "../cli/installation.ts";
import { openStores } from "../cli/open-stores.ts";
import { readSettings } from "../cli/settings.ts";
import type { Environment } from "../cli/variables.ts";

export async function withStores<T>(env: Environment, task: (foundation: Foundation) => Promise<T>): Promise<T> {
  const settings = readSettings(env);
  const logger = pino({ level: "warn" }, process.stderr);
  const foundation = await layFoundation(await openStores(settings, logger, Date.now), settings, logger, Date.now);
  try {
    return await task(foundation);
  } finally {
    await foundation.close();
  }
}
