import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { claim } from "../../app/commands-log.ts";
import { openProducer } from "../../app/producer/producer.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { BROWSER } from "../support/api.ts";
import { runExample, runScript } from "../support/client.ts";
import { newEnvironment, silentLogger, stack, tempDir } from "../support/environment.ts";
import { rawKafkaAdmin } from "../support/raw-clients.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { click, openWorld, times } from "../support/world.ts";

const SUBJECTS = times(12, (index) => `post:${index}`);

/** All that an edge is told: nothing of Redis, HBase or the partitions. */
function edgeVariables(namespace) {
  const { TALLYHOUSE_KAFKA_BROKERS, TALLYHOUSE_SCHEMA_REGISTRY_URL } = stack.settings;
  return {
    TALLYHOUSE_KAFKA_BROKERS,
    TALLYHOUSE_SCHEMA_REGISTRY_URL,
    TALLYHOUSE_NAMESPACE: namespace,
    TALLYHOUSE_DATA_DIR: tempDir(),
  };
}

async function open(env, logger = silentLogger, more = {}) {
  const producer = await openProducer({
    dataDir: env.TALLYHOUSE_DATA_DIR,
    kafkaBrokers: [env.TALLYHOUSE_KAFKA_BROKERS],
    schemaRegistryUrl: env.TALLYHOUSE_SCHEMA_REGISTRY_URL,
    namespace: env.TALLYHOUSE_NAMESPACE,
    logger,
    ...more,
  });
  onTestFinished(() => producer.close());
  return producer;
}

test("what an edge took with Kafka down, and then was killed, is shipped by the folder's next producer", async () => {
  const world = await openWorld({ partitions: 3 });
  await claim(world.installation, "metric", "save", { kind: "toggle" });
  await world.installation.directory.refresh();
  const env = edgeVariables(world.settings.cluster.namespace);
  const refuser = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(refuser, "listening");
  onTestFinished(() => refuser.close());
  const address = `127.0.0.1:${refuser.address().port}`;
  const events = SUBJECTS.flatMap((subject) => [BROWSER, "curl/8"].map((userAgent) => click(subject, { userAgent })));
  const killed = await runScript(
    `import { openProducer } from "./dist/app/producer/producer.js";
    await (await openProducer()).send(${JSON.stringify(events)});
    process.kill(process.pid, "SIGKILL");`,
    { ...env, TALLYHOUSE_KAFKA_BROKERS: address, TALLYHOUSE_SCHEMA_REGISTRY_URL: `http://${address}` },
  );
  expect(killed).toMatchObject({ status: "SIGKILL" });

  expect(await runExample("producer.ts", env)).toEqual({ status: 0, stdout: "2 []\n", stderr: "" });
  await world.process();
  const counted = await Promise.all(SUBJECTS.map(async (subject) => (await world.read(subject)).counts.click));
  expect(counted).toMatchObject(SUBJECTS.map(() => ({ total: 1, bots: 1 })));
  expect([await world.total("link:spring"), await world.total("post:42", "save")]).toEqual([1, 1]);
});

test("a producer waits for its topic to be created, and stops shipping if the partition count changes", async () => {
  const { TALLYHOUSE_NAMESPACE } = newEnvironment();
  const [admin, topic, codes] = [await rawKafkaAdmin(), `${TALLYHOUSE_NAMESPACE}.activity`, []];
  const note = ({ code }) => codes.push(code);
  const producer = await open(edgeVariables(TALLYHOUSE_NAMESPACE), { ...silentLogger, warn: note, error: note });
  const clicks = SUBJECTS.map((subject) => click(subject));
  await producer.send(clicks);
  await expect.poll(() => codes, EVENTUALLY).toEqual(["no-such-topic"]);
  await expect(producer.flush({ timeoutMs: 0 })).rejects.toMatchObject({
    code: "not-shipped",
    cause: { code: "no-such-topic" },
  });
  expect(await admin.listTopics()).not.toContain(topic);

  const world = await openWorld({ partitions: 5, env: { TALLYHOUSE_NAMESPACE } });
  await producer.flush();
  await world.process();
  expect(await Promise.all(SUBJECTS.map((subject) => world.total(subject)))).toEqual(SUBJECTS.map(() => 1));

  await admin.createPartitions({ topicPartitions: [{ topic, count: 6 }] });
  await expect.poll(() => world.stores.log.describe("activity"), EVENTUALLY).toMatchObject({ partitions: 6 });
  await producer.send(clicks);
  await expect.poll(() => codes, EVENTUALLY).toContain("partitions-changed");
  await expect(producer.flush({ timeoutMs: 0 })).rejects.toMatchObject({ code: "not-shipped" });
});

test("a producer refuses what the API would, and bounds what waits for the spool", async () => {
  const env = edgeVariables(newEnvironment().TALLYHOUSE_NAMESPACE);
  const producer = await open(env);
  const large = (bytes) => click("post:1", { referrer: "x".repeat(bytes) });
  const { accepted, rejected } = await producer.send([
    click("nokind"),
    large(1),
    { type: "save" },
    large(70_000),
    null,
  ]);
  expect([accepted, ...rejected.map(({ index, code }) => `${index} ${code}`)]).toEqual([
    1,
    "0 invalid-field",
    "2 unknown-type",
    "3 event-too-large",
    "4 invalid-event",
  ]);
  const fiveMegabytes = times(100, () => large(50_000));
  const sends = [
    fiveMegabytes,
    fiveMegabytes,
    [...fiveMegabytes, ...fiveMegabytes],
    times(10_001, () => click("post:1")),
    click("post:1", { time: new Date("soon") }),
  ].map((events) =>
    producer.send(events).then(
      ({ accepted }) => accepted,
      ({ code }) => code,
    ),
  );
  expect(await Promise.all(sends)).toEqual([
    100,
    "overloaded",
    "body-too-large",
    "too-many-events",
    "invalid-argument",
  ]);

  await expect(open({ ...env, TALLYHOUSE_NAMESPACE: "another" })).rejects.toMatchObject({ code: "data-dir-taken" });
  await expect.poll(() => producer.flush({ timeoutMs: 0 }).catch(({ cause }) => cause), EVENTUALLY).toBeDefined();
  await producer.close();
  await expect(producer.send(click("post:1"))).rejects.toMatchObject({ code: "closed" });
});

test("a producer that names a workspace counts there, and nowhere else", async () => {
  const world = await openWorld();
  const producer = await open(edgeVariables(world.settings.cluster.namespace), silentLogger, { workspace: "acme" });
  await producer.send(click("post:42"));
  await producer.flush();
  await world.process();
  expect([await world.total(storedName("acme", "post:42")), await world.total("post:42")]).toEqual([1, 0]);
});
