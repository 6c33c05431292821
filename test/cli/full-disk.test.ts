import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setDiskFull } from "../../tools/chaos/full-disk.ts";
import { clientOf } from "../support/api.ts";
import { newEnvironment } from "../support/environment.ts";
import { cli, EVENTUALLY, serve } from "../support/run-cli.ts";
import { canMount, smallDisk } from "../support/small-disk.ts";
import { click } from "../support/world.ts";

async function visitOften(api, count) {
  for (let visits = 0; visits < count; visits++) expect((await api.visit("a")).status).toBe(302);
}

test.runIf(process.platform === "linux").each(["after", "first"])(
  "while no file can be written, events get 503 and redirects go on, and then every click is counted (sync %s)",
  async (sync) => {
    const env = { TALLYHOUSE_SPOOL_SYNC: sync, TALLYHOUSE_PARTITIONS: "1", TALLYHOUSE_CORES: "1" };
    const server = await serve(newEnvironment(env));
    const api = clientOf(server.url, server.key);
    await api.shorten({ alias: "a" });
    expect((await api.post(click("post:1"))).status).toBe(202);

    await setDiskFull(server.child.pid, true);
    for (const _ of [1, 2]) expect(await api.post(click("post:1"))).toMatchObject({ status: 503, code: "spool-full" });
    await visitOften(api, 301);

    await setDiskFull(server.child.pid, false);
    expect((await api.post(click("post:1"))).status).toBe(202);
    await expect
      .poll(() => Promise.all(["post:1", "link:a"].map((each) => server.total(each))), EVENTUALLY)
      .toEqual([2, 301]);
    expect(await server.kill("SIGTERM")).toMatchObject({ status: 0 });
  },
);

test.runIf(canMount)(
  "an edge that is killed on a full disk leaves word of exactly the clicks that it held",
  async () => {
    const disk = await smallDisk();
    const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "1" });
    symlinkSync(disk.path, join(env.TALLYHOUSE_DATA_DIR, "spool"));
    const server = await serve(env);
    const api = clientOf(server.url, server.key);
    await api.shorten({ alias: "a" });
    disk.fill();
    await visitOften(api, 301);
    await server.kill();

    const next = await serve(env, server.key);
    const problems = async () => (await cli(env, "status")).problems;
    await expect.poll(problems, EVENTUALLY).toEqual([expect.stringContaining("Up to 301 clicks")]);
    await visitOften(clientOf(next.url), 5);
    disk.free();
    await expect.poll(() => next.total("link:a"), EVENTUALLY).toBe(5);
    expect(await cli(env, "accept-gaps")).toMatchObject({ status: 0, lostClicks: 301 });
    await expect.poll(problems, EVENTUALLY).toEqual([]);
  },
);
