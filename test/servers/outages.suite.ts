import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { schemaText } from "../../schemas/avro.ts";
import { hbaseAdmin } from "../../tools/stack/hbase-admin.ts";
import { TARGET, visit } from "../support/api.ts";
import { newEnvironment, stack } from "../support/environment.ts";
import { rawKafkaAdmin } from "../support/raw-clients.ts";
import { cli, EVENTUALLY, fileOf, serve } from "../support/run-cli.ts";
import { newStores } from "../support/stores.ts";
import { click, like, times } from "../support/world.ts";

const [HOT, COLD] = ["post:hot", "post:cold"];

/** Both subjects have two clicks in history. Only the hot one is cached, and only the link `seen` has been visited. */
async function servedInstallation() {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "2" });
  await cli(env, "ingest", fileOf([HOT, HOT, COLD, COLD].map((subject) => click(subject))));
  await cli(env, "reconcile");
  const { key } = await cli(env, "keys", "create", "--name", "test");
  const server = await serve(env, key);
  expect(await server.total(HOT)).toBe(2);
  const links = ["seen", "unseen"].map((alias) => ({ url: TARGET, alias }));
  expect((await server.call("/v1/links", links)).items).toHaveLength(2);
  const visits = (...keys) => Promise.all(keys.map(async (key) => (await visit(server.url, key)).status));
  expect(await visits("seen")).toEqual([302]);
  await expect.poll(() => server.total("link:seen"), EVENTUALLY).toBe(1);
  onTestFinished(() => stack.start());
  return { env, key, server, visits };
}

test.each([
  ["stopped", () => stack.kill(["hbase"]), () => stack.start(["hbase"])],
  ["disabled", (table) => hbaseAdmin(stack, "disable", table), (table) => hbaseAdmin(stack, "enable", table)],
])("with HBase %s, events are counted and no count is a plain zero", async (_, takeAway, bringBack) => {
  const { env, server, visits } = await servedInstallation();
  const table = `${env.TALLYHOUSE_NAMESPACE}_history`;
  await takeAway(table);
  expect(await visits("seen", "never")).toEqual([302, 503]);
  const doubted = { partial: true, reasons: expect.arrayContaining([expect.stringMatching(/^history-/)]) };
  for (const path of [COLD, "post:never", `${COLD}/series`, `${COLD}/breakdown?by=country`]) {
    expect(await server.call(`/v1/counts/${path}`)).toMatchObject(doubted);
  }
  expect(await server.call("/v1/events", [like(COLD, "a"), click(HOT)])).toMatchObject({ status: 202 });
  await expect.poll(() => server.total(HOT), EVENTUALLY).toBe(3);
  expect(await cli(env, "count", COLD)).toMatchObject({
    status: 3,
    error: { message: expect.stringContaining("TALLYHOUSE_HBASE_URL") },
  });

  await bringBack(table);
  await expect.poll(() => cli(env, "reconcile"), EVENTUALLY).toMatchObject({ status: 0 });
  await expect.poll(() => Promise.all([server.total(COLD), server.total(COLD, "like")]), EVENTUALLY).toEqual([2, 1]);
});

test("with Kafka and the registry down, events are spooled and counted once they are back", async () => {
  const { server, visits } = await servedInstallation();
  await stack.kill(["kafka", "registry"]);
  const downAt = Date.now();
  expect(await visits("seen", "unseen", "never")).toEqual([302, 302, 404]);
  for (const _ of [1, 2, 3]) expect(await server.call("/v1/events", click(HOT))).toMatchObject({ status: 202 });
  expect(await server.call("/v1/links", { url: TARGET })).toMatchObject({ status: 503 });
  const { asOf, counts } = await server.call(`/v1/counts/${HOT}`);
  expect([counts.click.total, Date.parse(asOf) <= downAt]).toEqual([2, true]);
  await stack.start();
  await expect
    .poll(() => Promise.all([HOT, "link:seen"].map((each) => server.total(each))), EVENTUALLY)
    .toEqual([5, 2]);
});

test("with Redis down, events are taken and reads give history as partial", async () => {
  const { server, visits } = await servedInstallation();
  await stack.kill(["redis"]);
  expect(await visits("seen", "unseen", "never")).toEqual([302, 302, 404]);
  expect(await server.call("/v1/events", click(HOT))).toMatchObject({ status: 202 });
  expect(await server.call(`/v1/counts/${HOT}`)).toMatchObject({
    reasons: ["live-unavailable"],
    counts: { click: { total: 2 } },
  });
  await stack.start();
  await expect.poll(() => server.total(HOT), EVENTUALLY).toBe(3);
});

test("a killed processor's partitions are taken over, and its progress shows as a consumer group's", async () => {
  const { env, key, server } = await servedInstallation();
  const other = await serve(env, key);
  const subjects = times(6, (index) => `link:${index}`);
  await other.call(
    "/v1/events",
    subjects.map((subject) => click(subject)),
  );
  await server.kill();
  await other.call(
    "/v1/events",
    subjects.map((subject) => click(subject)),
  );
  await expect
    .poll(() => Promise.all(subjects.map((subject) => other.total(subject))), EVENTUALLY)
    .toEqual(Array(6).fill(2));

  const admin = await rawKafkaAdmin();
  const committed = async () => {
    const [topic] = await admin.fetchOffsets({ groupId: `${env.TALLYHOUSE_NAMESPACE}.counts` });
    return topic?.partitions.reduce((sum, { offset }) => sum + Number(offset), 0);
  };
  // The killed server's last shipment may have been sent again.
  const ends = await admin.fetchTopicOffsets(`${env.TALLYHOUSE_NAMESPACE}.activity`);
  const logged = ends.reduce((sum, { high }) => sum + Number(high), 0);
  expect(logged).toBeGreaterThanOrEqual(4 + 2 + 1 + 12);
  await expect.poll(committed, EVENTUALLY).toBe(logged);
});

test("every server that is down at start is named, with its address and setting but not its password", async () => {
  const refuser = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(refuser, "listening");
  onTestFinished(() => refuser.close());
  const address = `127.0.0.1:${refuser.address().port}`;
  const env = newEnvironment({
    TALLYHOUSE_KAFKA_BROKERS: address,
    TALLYHOUSE_SCHEMA_REGISTRY_URL: `http://${address}/api`,
    TALLYHOUSE_REDIS_URL: `redis://:hunter2@${address}`,
    TALLYHOUSE_HBASE_URL: `http://${address}`,
  });
  const { status, error } = await cli(env, "serve", "--port", "0");
  expect([status, ...error.message.split("\n").map((line) => line.split(" is not available: ")[0])]).toEqual([
    3,
    `Kafka at ${address} (TALLYHOUSE_KAFKA_BROKERS)`,
    `The schema registry at http://${address}/api (TALLYHOUSE_SCHEMA_REGISTRY_URL)`,
    `Redis at redis://${address} (TALLYHOUSE_REDIS_URL)`,
    `HBase at http://${address} (TALLYHOUSE_HBASE_URL)`,
  ]);
});

test("the registry refuses an incompatible schema", async () => {
  const { stores, environment } = await newStores();
  await stores.registry.register("activity", schemaText("activity"));
  const config = `${environment.TALLYHOUSE_SCHEMA_REGISTRY_URL}/config/${environment.TALLYHOUSE_NAMESPACE}.activity-value`;
  await fetch(config, {
    method: "PUT",
    headers: { "content-type": "application/json" },
    body: '{"compatibility":"FULL"}',
  });
  const changed = schemaText("activity").replace('"name":"time","type":"long"', '"name":"time","type":"string"');
  await expect(stores.registry.register("activity", changed)).rejects.toMatchObject({ code: "schema-refused" });
});

test("two processes that register a new schema at once get the same id", async () => {
  const { registry } = (await newStores()).stores;
  // The registry fails one of the two in most rounds, but not in all.
  for (let round = 0; round < 5; round++) {
    const schema = JSON.stringify({
      ...JSON.parse(schemaText("activity")),
      name: `New${randomBytes(8).toString("hex")}`,
    });
    const ids = await Promise.all([registry.register("activity", schema), registry.register("activity", schema)]);
    expect(ids).toEqual([expect.any(Number), ids[0]]);
  }
});
