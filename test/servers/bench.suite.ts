import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { birthOf } from "../../tools/stack/process-identity.ts";
import { tempDir } from "../support/environment.ts";
import { EVENTUALLY, startCli } from "../support/run-cli.ts";

const BENCH = ["--import", "tsx", "tools/bench/main.ts", "--quick", "--mode", "cluster"];

test.runIf(process.platform === "linux").each(["SIGINT", "SIGKILL"])(
  "a benchmark that gets %s leaves no server and no folder",
  async (signal) => {
    const dir = tempDir();
    const bench = startCli({ ...process.env, TMPDIR: dir }, BENCH.slice(1), BENCH[0]);
    const runs = () => readdirSync(dir).filter((name) => name.startsWith("tallyhouse-bench-"));
    const servers = () =>
      runs()
        .flatMap((run) => ["redis", "hbase", "registry"].map((name) => join(dir, run, "stack", name, "server.pid")))
        .filter(existsSync)
        .map((file) => Number.parseInt(readFileSync(file, "utf8"), 10));
    const running = (pids) => pids.filter(birthOf);
    await expect.poll(() => running(servers()), EVENTUALLY).toHaveLength(3);
    const started = servers();
    await bench.kill(signal);
    await expect.poll(() => [...running(started), ...runs()], EVENTUALLY).toEqual([]);
  },
);
