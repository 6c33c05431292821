import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newEnvironment } from "../support/environment.ts";
import { cli, fileOf, totals } from "../support/run-cli.ts";
import { click, times } from "../support/world.ts";

test("a store that is cut short is named with its remedy, by status too", async () => {
  const env = newEnvironment();
  await cli(env, "ingest", fileOf(times(3000, (at) => click(`post:${at}`))));
  await cli(env, "reconcile");
  for (const [store, share] of [
    ["log", 0.5],
    ["live", 0.5],
    ["history", 0.5],
    ["history", 0.0001],
    ["spool", 0.2],
  ]) {
    const path = join(env.TALLYHOUSE_DATA_DIR, store, "data.mdb");
    const whole = readFileSync(path);
    truncateSync(path, Math.ceil(statSync(path).size * share));
    const error = { code: "store-damaged", message: expect.stringMatching(`${store}/data.mdb.*tallyhouse replay`) };
    expect(await cli(env, "count", "post:1"), store).toMatchObject({ status: 3, error });
    expect((await cli(env, "status")).stores).toContainEqual(expect.objectContaining({ name: store, error }));
    writeFileSync(path, whole);
  }
  expect(await totals(env, "click", "post:1")).toEqual([1]);
});

const AS_CONTAINER = ["--user", "--map-root-user", "--pid", "--fork", "--kill-child"];

test.runIf(spawnSync("unshare", [...AS_CONTAINER, "true"]).status === 0)(
  "a second container on the folder is told why it cannot run",
  async () => {
    const env = { ...newEnvironment(), PATH: process.env.PATH };
    const program = [...AS_CONTAINER, process.execPath, "dist/cli/main.js"];
    const first = spawn("unshare", [...program, "serve", "--json", "--port", "0"], { env });
    onTestFinished(() => first.kill("SIGKILL"));
    await once(first.stdout, "data");
    const { stdout } = spawnSync("unshare", [...program, "count", "post:1", "--json"], { env });
    expect(JSON.parse(stdout).error).toMatchObject({
      code: "data-dir-shared",
      message: expect.stringContaining("docker exec"),
    });
  },
);
