import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "./environment.ts";

const NOT_SOURCE = [".git", ".stack", "data", "dist", "node_modules", "test"];

/** For a test that builds, since other tests are running what is built here. */
export function copyOfSource() {
  const dir = tempDir();
  for (const name of readdirSync(".")) {
    if (!NOT_SOURCE.includes(name) && name !== ".env") cpSync(name, join(dir, name), { recursive: true });
  }
  return dir;
}
