import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { filesIn, ROUTE_TYPES, STAMP } from "./build-files.ts";

/** Builds `dist` unless it is up to date. npm runs this at every start and every `npx`, so that case is kept quick. */

const SOURCE_FOLDERS = [
  "schemas",
  "core",
  "producers",
  "processors",
  "batch",
  "serving",
  "infra",
  "app",
  "cli",
  "tools/build",
];
const SETTINGS = ["package.json", "package-lock.json", "tsconfig.json", "tsconfig.build.json"];

const hash = createHash("sha256");
for (const file of [...SOURCE_FOLDERS.flatMap(filesIn), ...SETTINGS.filter(existsSync)]) {
  if (file !== ROUTE_TYPES) hash.update(`${file}\0`).update(readFileSync(file));
}
const stamp = hash.digest("hex");

const [builtFrom, ...built] = existsSync(STAMP) ? readFileSync(STAMP, "utf8").split("\n") : [];
const isCurrent = builtFrom === stamp && [ROUTE_TYPES, ...built].every(existsSync);
if (!isCurrent) await (await import("./build.ts")).build(stamp);
