import { readFileSync } from "node:fs";
import util from "node:util";
import { messageOf } from "../../core/errors.ts";
import { seemsOurs } from "./setting-names.ts";
import type { Environment } from "./variables.ts";

/** A Python environment is often a folder of that name. */
const NO_FILE = ["ENOENT", "EISDIR"];

/**
 * Adds the file's settings where no real variable is set. Its other lines may be another program's, and are left.
 * Gives the cause if the file is there and cannot be read.
 */
export function loadEnvFile(path: string, environment: Environment): string | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    return NO_FILE.includes((error as NodeJS.ErrnoException).code ?? "") ? undefined : messageOf(error);
  }
  for (const [name, value] of Object.entries(util.parseEnv(text.replace(/^\uFEFF/, "")))) {
    if (seemsOurs(name)) environment[name] ??= value;
  }
  return undefined;
}
