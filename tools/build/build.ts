import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { DIST, filesIn, ROUTE_TYPES, replaceFile, STAMP } from "./build-files.ts";
import { bundleDashboard } from "./bundle-dashboard.ts";
import { routeTypes } from "./route-types.ts";

/** Files that the code reads from beside itself. */
const ASSETS = ["schemas", "infra/redis", "batch/sql"]
  .flatMap(filesIn)
  .filter((file) => /\.(avsc|lua|sql)$/.test(file));
const PROGRAM = join(DIST, "cli", "main.js");

/** Builds elsewhere and then brings `dist` into line, so that it is whole at every moment, and after a failure. */
export async function build(stamp: string): Promise<void> {
  replaceFile(ROUTE_TYPES, Buffer.from(await routeTypes()));
  const staged = mkdtempSync(join(tmpdir(), "tallyhouse-build-"));
  try {
    const tsc = ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json", "--outDir", staged];
    execFileSync(process.execPath, tsc, { stdio: "inherit" });
    for (const file of ASSETS) cpSync(file, join(staged, file));
    await bundleDashboard(join(staged, "dashboard"));

    const built = new Map(filesIn(staged).map((file) => [join(DIST, relative(staged, file)), file]));
    for (const [path, file] of built) replaceFile(path, readFileSync(file), path === PROGRAM ? 0o755 : undefined);
    // A draft is another build's.
    for (const path of filesIn(DIST)) if (!built.has(path) && !path.endsWith(".draft")) rmSync(path, { force: true });
    replaceFile(STAMP, Buffer.from([stamp, ...built.keys()].join("\n")));
  } finally {
    rmSync(staged, { recursive: true, force: true });
  }
}
