import kafkajs from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { queryArchive } from "../../batch/sql/query-archive.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { sendClicksFromJava } from "../stack/java-producer.ts";
import { stack } from "../support/environment.ts";
import { rawKafka } from "../support/raw-clients.ts";
import { newStores } from "../support/stores.ts";
import { openWorld, times } from "../support/world.ts";

/** Tallyhouse reads and writes record batches itself. Here the other side is kafkajs's own code, or Java's. */

async function openTopic() {
  const { stores, environment } = await newStores();
  await stores.log.create("activity", { generation: 1, partitions: 1 });
  const reader = stores.log.openReader("activity");
  onTestFinished(() => reader.close());
  const read = async (offset) => (await reader.read([{ partition: 0, offset }], 0)).slices[0];
  return { log: stores.log, topic: `${environment.TALLYHOUSE_NAMESPACE}.activity`, read };
}

async function connected(client) {
  await client.connect();
  onTestFinished(() => client.disconnect());
  return client;
}

test("batches of any compression are read, and aborted records and markers are not", async () => {
  const { topic, read } = await openTopic();
  const options = { createPartitioner: kafkajs.Partitioners.DefaultPartitioner };
  const plain = await connected(rawKafka().producer(options));
  for (const name of ["None", "GZIP", "Snappy", "LZ4"]) {
    const messages = [
      { key: null, value: name, headers: { a: "b" }, timestamp: 1e12 },
      { key: "k", value: null },
    ];
    await plain.send({ topic, messages, compression: kafkajs.CompressionTypes[name] });
  }
  const transactional = await connected(rawKafka().producer({ ...options, transactionalId: topic, idempotent: true }));
  for (const end of ["abort", "commit", "abort"]) {
    const transaction = await transactional.transaction();
    await transaction.send({ topic, messages: [{ value: end }] });
    await plain.send({ topic, messages: [{ value: "between" }] });
    await transaction[end]();
  }
  await expect.poll(() => read(1), { timeout: 30_000 }).toMatchObject({ nextOffset: 17, atEnd: true });
  expect((await read(1)).records.map(({ offset, value }) => `${offset}${value}`).join(" ")).toBe(
    "1 2GZIP 3 4Snappy 5 6LZ4 7 9between 11commit 12between 15between",
  );
});

test("another consumer reads back keys and values of every length", async () => {
  const { log, topic } = await openTopic();
  const lengths = [...times(200, (index) => index), 8191, 8192, 70_000];
  const records = lengths.map((length) => ({ key: "é".repeat(length % 130), value: Buffer.alloc(length, length) }));
  await log.append("activity", new Map([[0, records]]));
  const consumer = await connected(rawKafka().consumer({ groupId: topic, maxWaitTimeInMs: 100 }));
  await consumer.subscribe({ topic, fromBeginning: true });
  const found = [];
  await consumer.run({
    eachMessage: async ({ message }) => found.push({ key: String(message.key), value: message.value }),
  });
  await expect.poll(() => found.length, { timeout: 30_000 }).toBe(records.length);
  expect(found).toEqual(records);
});

test("the Java sample's clicks are counted, and those that it is made to misplace are dead letters", async () => {
  const world = await openWorld({ partitions: 3, now: new Date().toISOString() });
  const env = { ...stack.settings, TALLYHOUSE_NAMESPACE: world.settings.cluster.namespace };
  const subjects = ["link:a", "link:ab", "link:abc", "link:abcd", "post:é", "post:漢字😀", `post:${"x".repeat(251)}`];
  // Enough for several blocks of compressed data, and each id twice.
  const clicks = subjects.flatMap((subject) => times(1000, (index) => ({ id: `id-${index % 500}`, subject })));
  const strays = times(30, (index) => ({ id: `stray-${index}`, subject: "post:stray" }));
  const roundRobin = "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner";
  await Promise.all([
    sendClicksFromJava(env, clicks, "batch.size=500000", "linger.ms=1000"),
    sendClicksFromJava(env, strays, roundRobin, "compression.type=snappy"),
  ]);
  const warnings = [];
  world.installation.logger = { warn: ({ reason }, message) => warnings.push(`${message}: ${reason}`) };
  await world.process();
  expect(await Promise.all(subjects.map((subject) => world.total(subject)))).toEqual(subjects.map(() => 500));

  const reason = `its subject belongs in partition ${partitionOf("post:stray", 3)}`;
  expect([await world.total("post:stray"), warnings]).toEqual([10, times(20, () => `dead letter: ${reason}`)]);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  const letters = [];
  await queryArchive(world.installation, {
    ...{ sql: "SELECT reason, count(*) FROM dead_letters GROUP BY reason", timeZone: "UTC", timeoutMs: 60_000 },
    ...{ onColumns() {}, onRows: (rows) => void letters.push(...rows) },
  });
  expect(letters).toEqual([[reason, 20]]);
});
