import { expect, onTestFinished, test } from "vitest";
import { Wire } from "../../tools/chaos/wire.ts";
import { openApi } from "../support/api.ts";
import { stack } from "../support/environment.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { click, openWorld } from "../support/world.ts";

/** An installation that reaches one of its servers over a wire. */
async function openOverWire(setting) {
  const url = new URL(stack.settings[setting]);
  const wire = await Wire.to([Number(url.port)]);
  onTestFinished(() => wire.close());
  const world = await openWorld({ env: { [setting]: `${url.protocol}//${url.hostname}:${wire.relays[url.port]}` } });
  return { ...(await openApi({ world })), wire };
}

test("with HBase away, a write whose owner cannot be checked gets 503, and others are taken", async () => {
  const { world, wire, shorten, as } = await openOverWire("TALLYHOUSE_HBASE_URL");
  const stranger = await as({ name: "stranger" });
  await shorten({ alias: "x" });
  await world.installation.directory.refresh();
  await world.wipe("linkCache");
  wire.silence(true);
  expect(await stranger.post(click("link:x"))).toMatchObject({ status: 503 });
  expect(await stranger.send("PUT", "/v1/subjects/link:x/likes/a")).toMatchObject({ status: 503 });
  expect(await stranger.post(click("post:1"))).toMatchObject({ status: 202 });
  wire.silence(false);
  await expect.poll(() => stranger.post(click("link:x")), EVENTUALLY).toMatchObject({ status: 400 });
  await world.process();
  expect([await world.total("link:x"), await world.total("post:1")]).toEqual([0, 1]);
});

test("with Redis away, an edge enforces the rate limit and the quota alone", async () => {
  const { wire, as } = await openOverWire("TALLYHOUSE_REDIS_URL");
  const [hasty, small] = [
    await as({ name: "hasty", requestsPerMinute: 3 }),
    await as({ name: "small", linksPerDay: 2 }),
  ];
  const statuses = [];
  const write = async () => statuses.push([(await hasty.post(click("post:1"))).status, (await small.shorten()).status]);
  await write();
  wire.close();
  for (const _ of [1, 2, 3]) await write();
  expect(statuses).toEqual([
    [202, 201],
    [202, 201],
    [202, 429],
    [429, 429],
  ]);
});
