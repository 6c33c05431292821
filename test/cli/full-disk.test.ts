import { expect, test } from "vitest";
import { setDiskFull } from "../../tools/chaos/full-disk.ts";
import { clientOf } from "../support/api.ts";
import { newEnvironment } from "../support/environment.ts";
import { EVENTUALLY, serve } from "../support/run-cli.ts";
import { click } from "../support/world.ts";

test.runIf(process.platform === "linux").each(["after", "first"])(
  "while no file can be written, events get 503 and redirects go on, and then all works again (sync %s)",
  async (sync) => {
    const server = await serve(newEnvironment({ TALLYHOUSE_SPOOL_SYNC: sync, TALLYHOUSE_PARTITIONS: "1" }));
    const api = clientOf(server.url, server.key);
    await api.shorten({ alias: "a" });
    expect((await api.post(click("post:1"))).status).toBe(202);

    setDiskFull(server.child.pid, true);
    for (const _ of [1, 2]) expect((await api.post(click("post:1"))).status).toBe(503);
    expect((await api.visit("a")).status).toBe(302);

    setDiskFull(server.child.pid, false);
    expect((await api.post(click("post:1"))).status).toBe(202);
    await expect.poll(() => server.total("post:1"), EVENTUALLY).toBe(2);
    expect(await server.kill("SIGTERM")).toMatchObject({ status: 0 });
  },
);
