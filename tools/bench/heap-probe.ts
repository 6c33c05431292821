import { writeFileSync } from "node:fs";

/** Loaded into a server that runs with `--expose-gc`. At a signal it writes how much it holds, in bytes. */
process.on("SIGUSR2", () => {
  gc?.();
  const { heapUsed, external } = process.memoryUsage();
  writeFileSync(process.env.HEAP_PROBE_FILE as string, String(heapUsed + external));
});
