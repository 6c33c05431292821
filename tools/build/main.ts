import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bundleDashboard } from "./bundle-dashboard.ts";

/** Folders with files that the code reads from beside itself. */
const ASSET_FOLDERS = ["schemas", "infra/redis"];
const ASSET = /\.(avsc|lua)$/;

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" });
for (const folder of ASSET_FOLDERS) {
  for (const file of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (ASSET.test(file)) cpSync(join(folder, file), join("dist", folder, file));
  }
}
await bundleDashboard();
chmodSync("dist/cli/main.js", 0o755);
