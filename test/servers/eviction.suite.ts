import { expect, onTestFinished, test } from "vitest";
import { inspect } from "../../app/status/inspect.ts";
import { Outage } from "../../core/errors.ts";
import { RedisConnection } from "../../infra/redis/redis-connection.ts";
import { askRedis } from "../../tools/stack/servers/redis.ts";
import { openApi } from "../support/api.ts";
import { newEnvironment, tempDir } from "../support/environment.ts";
import { feed, feedIds, follow, post } from "../support/feeds.ts";
import { startRedis } from "../support/redis-layouts.ts";
import { cli, EVENTUALLY, fileOf, totals } from "../support/run-cli.ts";
import { click, openWorld, times } from "../support/world.ts";

const SUBJECTS = times(50, (index) => `post:${index}`);
const MEND = expect.stringContaining("CONFIG SET maxmemory-policy noeviction");

/** A Redis of the test's own. */
async function openRedis() {
  const { stack, settings } = await startRedis(tempDir(), "single", onTestFinished);
  const ask = (...command) => askRedis(stack.ports.redis, ...command);
  const setPolicy = (policy) => ask("CONFIG", "SET", "maxmemory-policy", policy);
  return { settings, ask, setPolicy };
}

test("a command refuses a Redis that may evict, and counts afresh once that is mended", async () => {
  const { settings, ask, setPolicy } = await openRedis();
  const env = newEnvironment({ ...settings, TALLYHOUSE_PARTITIONS: "1" });
  await cli(env, "ingest", fileOf([click("post:1"), click("post:2")]));
  await setPolicy("allkeys-lru");
  expect(await cli(env, "count", "post:1")).toMatchObject({ status: 3, error: { message: MEND } });
  // What an eviction leaves when the server is then restarted: no key, and no count of evicted ones.
  await ask("DEL", ...(await ask("KEYS", "*:r:post:1\tT")));
  await setPolicy("noeviction");
  expect(await totals(env, "click", "post:1", "post:2")).toEqual([1, 1]);
});

test("a policy that is set under a server makes answers partial, halts counting and fails status", async () => {
  const { settings, setPolicy } = await openRedis();
  const { world, url, post, call } = await openApi({ world: await openWorld({ env: settings }) });
  const count = () => call("/v1/counts/post:1");
  const metrics = async () => (await fetch(`${url}/metrics`)).text();
  await post(click("post:1"));
  await expect.poll(count, EVENTUALLY).toMatchObject({ partial: false, counts: { click: { total: 1 } } });

  await setPolicy("volatile-lru");
  expect(await count()).toMatchObject({ partial: true });
  expect(await post(click("post:1"))).toMatchObject({ status: 202 });
  await expect.poll(metrics, EVENTUALLY).toMatch(/^tallyhouse_stage_troubles\{(?=.*"halt")(?=.*"store-unfit")/m);
  expect(await inspect(world.settings, world.options.now)).toMatchObject({ ok: false, problems: [MEND] });

  await setPolicy("noeviction");
  await expect.poll(count, EVENTUALLY).toMatchObject({ partial: false, counts: { click: { total: 2 } } });
});

test("keys that were evicted while nobody looked are noticed, and counts and feeds are rebuilt", async () => {
  const { settings, ask, setPolicy } = await openRedis();
  const world = await openWorld({ env: settings });
  await feed(world, follow("r", "w"), post("1", "w"), ...SUBJECTS.map((subject) => click(subject)));
  await world.process();
  expect(await feedIds(world, "r")).toEqual(["1"]);
  // More keys than one step of a purge looks at.
  await ask("MSET", ...times(3000, (index) => [`other:${index}`, ""]).flat());

  // This policy takes only keys that expire, which lets the test choose them.
  const victims = [...(await ask("KEYS", "*:r:post:1*")), ...(await ask("KEYS", "*:l:*"))];
  for (const key of victims) await ask("EXPIRE", key, 3600);
  await setPolicy("volatile-random");
  await ask("CONFIG", "SET", "maxmemory", 1);
  await expect.poll(() => ask("EXISTS", ...victims), EVENTUALLY).toBe(0);
  await ask("CONFIG", "SET", "maxmemory", 0);
  await setPolicy("noeviction");

  expect(await world.read("post:1")).toMatchObject({ partial: true });
  await feed(world, post("2", "w"));
  await world.process();
  expect(await Promise.all(SUBJECTS.map((subject) => world.total(subject)))).toEqual(SUBJECTS.map(() => 1));
  expect(await feedIds(world, "r")).toEqual(["2", "1"]);
  expect(await ask("KEYS", "other:*")).toHaveLength(3000);
});

test("a script's own error is a bug, and a full Redis an outage", async () => {
  const { settings, ask } = await openRedis();
  const redis = new RedisConnection((await openWorld({ env: settings, start: false })).settings.cluster);
  onTestFinished(() => redis.close());
  await redis.connect();
  const isOutage = (request) => redis.script("shared", "name", request).catch((error) => error instanceof Outage);
  expect([await isOutage({}), await isOutage({ operation: "offer", text: "0", keepMs: "soon" })]).toEqual([
    false,
    false,
  ]);
  await ask("CONFIG", "SET", "maxmemory", 1);
  expect(await isOutage({ operation: "offer", text: "0", keepMs: "1000" })).toBe(true);
});
