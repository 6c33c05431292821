import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { killGroup, removeRun } from "./clean-up.ts";

/** Runs the benchmark in a process group of its own, so that nothing of it is left however it ends. */

const dir = mkdtempSync(join(tmpdir(), "tallyhouse-bench-"));
const measuring = fork(new URL("measure.ts", import.meta.url), process.argv.slice(2), {
  detached: true,
  env: { ...process.env, BENCH_DIR: dir },
});
const group = measuring.pid as number;
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => {
    process.exitCode ??= 128 + constants.signals[signal];
    killGroup(group);
  });
}
const [status] = await once(measuring, "exit");
killGroup(group);
removeRun(dir);
process.exitCode ??= status ?? 1;
