import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { chunks } from "../../core/collections.ts";
import { clientOf, openApi, TARGET, visit } from "../support/api.ts";
import { newEnvironment, stack } from "../support/environment.ts";
import { rawRedis } from "../support/raw-clients.ts";
import { cli, EVENTUALLY, serve } from "../support/run-cli.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { times } from "../support/world.ts";

const KAFKA_DOWN_MS = 1000 * Number(process.env.KAFKA_DOWN_SECONDS ?? 2);

/** Clients that each visit again as soon as they have an answer. `stop` gives how many answers had each status. */
function startLoad(visitOnce) {
  const statuses = {};
  let [sent, answered, isStopped] = [0, 0, false];
  const clients = times(16, async () => {
    while (!isStopped) {
      const { status } = await visitOnce(sent++).catch(() => delay(20, { status: "none" }));
      statuses[status] = (statuses[status] ?? 0) + 1;
      if (status !== "none") answered++;
    }
  });
  async function stop() {
    isStopped = true;
    await Promise.all(clients);
    return statuses;
  }
  onTestFinished(stop);
  const more = (count, target = answered + count) => expect.poll(() => answered, EVENTUALLY).toBeGreaterThan(target);
  return { stop, more };
}

test("with the edge killed under load and Kafka stopped, every 302 that a client got is counted once", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "2", TALLYHOUSE_TRUSTED_PROXIES: "loopback" });
  const { key } = await cli(env, "keys", "create", "--name", "test");
  let server = await serve(env, key);
  const { subject } = await server.call("/v1/links", { url: TARGET, alias: "x" });
  const received = new Set();
  const load = startLoad(async (index) => {
    const reply = await visit(server.url, "x", {
      referer: `https://${index}.example/`,
      "x-forwarded-for": "203.0.113.9",
    });
    if (reply.status === 302) received.add(`${index}.example`);
    return reply;
  });
  onTestFinished(() => stack.start());

  await load.more(1000);
  await server.kill();
  server = await serve(env, key);
  await load.more(1000);
  await stack.kill(["kafka"]);
  await Promise.all([load.more(1000), delay(KAFKA_DOWN_MS)]);
  expect(await server.call("/v1/links", { url: TARGET })).toMatchObject({ status: 503 });
  const { stderr } = await server.kill();
  expect(["Kafka", "203.0.113"].map((text) => stderr.includes(text))).toEqual([true, false]);
  await stack.start(["kafka"]);
  server = await serve(env, key);
  await load.more(1000);
  expect(Object.keys(await load.stop())).toEqual(["302", "none"]);

  const counted = (await cli(env, "sql", "SELECT referrer FROM counted")).map(({ referrer }) => referrer);
  const distinct = new Set(counted);
  expect([...received].filter((referrer) => !distinct.has(referrer))).toEqual([]);
  expect(distinct.size).toBe(counted.length);
  await expect.poll(() => server.total(subject), EVENTUALLY).toBe(counted.length);
  console.info({ received: received.size, counted: counted.length });
});

test("with Redis wiped under load, HBase is read once for each link, and no link is a 404", async () => {
  const first = await openApi();
  const { world } = first;
  const keys = (await first.call("/v1/links", Array(1000).fill({ url: TARGET }))).items.map(({ key }) => key);
  const second = await openApi({ world, roles: ["api"] });
  const reads = world.watch("history.get");
  // Half of the links are in both edges' memory by the time of the wipe. The others are in Redis alone.
  for (const some of chunks(keys.slice(0, 500), 50)) {
    await Promise.all(some.flatMap((key) => [first.visit(key), second.visit(key)]));
  }
  const random = seededRandom(1);
  let inUse = keys.slice(0, 500);
  const load = startLoad(() => random.pick([first, second]).visit(random.pick(inUse)));
  await load.more(200);
  const linksRead = () => reads.flatMap(([names]) => names.filter((name) => name.startsWith("xlink")));
  expect(linksRead()).toEqual([]);

  await rawRedis().flushall();
  inUse = keys;
  await load.more(3000);
  expect(Object.keys(await load.stop())).toEqual(["302"]);
  const distinct = new Set(linksRead()).size;
  expect([distinct > 400, distinct <= 500]).toEqual([true, true]);
  // Two edges that miss a link in the same moment each read it.
  expect(linksRead().length).toBeLessThan(distinct * 1.1);
  console.info({ distinct, reads: linksRead().length });
});

test("a link that is edited while Redis is down is not served from Redis's old copy afterwards", async () => {
  const { world, key, shorten, send } = await openApi();
  await shorten({ alias: "x" });
  await rawRedis().save();
  onTestFinished(() => stack.start());
  await stack.kill(["redis"]);
  expect(await send("PATCH", "/v1/links/x", { url: "https://b.example/" })).toMatchObject({ status: 200 });
  const visitNewEdge = async () => clientOf((await openApi({ world, roles: ["api"] })).url, key).visit("x");
  await stack.start(["redis"]);
  await expect.poll(() => world.stores.shared.add("up", 1, 1000), EVENTUALLY).toBeGreaterThan(0);
  expect(await visitNewEdge()).toMatchObject({ location: "https://b.example/" });
});
