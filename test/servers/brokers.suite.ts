import { once } from "node:events";
import { createServer } from "node:net";
import kafkajs from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { pause, waitUntil } from "../../core/waiting.ts";
import { KafkaConnection } from "../../infra/kafka/kafka-connection.ts";
import { KafkaSeeds } from "../../infra/kafka/kafka-seeds.ts";
import { fetch } from "../../infra/kafka/record-requests.ts";
import { topicName } from "../../infra/kafka/topic-names.ts";
import { ONE_OF_EACH, openStack } from "../../tools/stack/stack.ts";
import { stack, tempDir } from "../support/environment.ts";
import { newStores } from "../support/stores.ts";

/** A partition with a replica on each of three brokers. */
async function replicatedPartition() {
  const three = await openStack(tempDir(), () => {}, { ...ONE_OF_EACH, brokers: 3 });
  onTestFinished(() => three.kill(three.namesOf.kafka));
  await three.start(three.namesOf.kafka);
  const { TALLYHOUSE_KAFKA_BROKERS } = three.settings;
  const { stores, environment } = await newStores({ env: { TALLYHOUSE_KAFKA_BROKERS } });
  await stores.log.create("activity", { generation: 1, partitions: 1 });

  const kafka = new kafkajs.Kafka({ brokers: TALLYHOUSE_KAFKA_BROKERS.split(","), logLevel: kafkajs.logLevel.NOTHING });
  const connection = new KafkaConnection(new KafkaSeeds([kafka]), { name: "Kafka", address: "", setting: "" });
  onTestFinished(() => connection.close());
  const topic = topicName(environment.TALLYHOUSE_NAMESPACE, "activity");
  const ask = (nodeId, more = {}) => {
    const partitions = [{ partition: 0, fetchOffset: "0", maxBytes: 1000, ...more }];
    return connection.use(async (cluster) =>
      fetch(await cluster.findBroker({ nodeId }), topic, { maxWaitTime: 0, maxBytes: 1000, partitions }).then(
        ([{ lastStableOffset }]) => lastStableOffset,
        ({ type }) => type,
      ),
    );
  };
  return {
    three,
    kafka,
    log: stores.log,
    append: () => stores.log.append("activity", new Map([[0, [{ key: "a", value: Buffer.from("a") }]]])),
    /** The end of the log by each broker's word, or its refusal. */
    askAll: (more) => Promise.all(["1", "2", "3"].map((nodeId) => ask(nodeId, more))),
  };
}

test("no reader takes an old end for the log's, from a follower or from a leader that has just taken over", async () => {
  const { three, log, append, askAll } = await replicatedPartition();
  await append();
  const answers = await askAll();
  expect(answers.toSorted()).toEqual([1, "NOT_LEADER_FOR_PARTITION", "NOT_LEADER_FOR_PARTITION"]);
  expect((await askAll({ currentLeaderEpoch: 99 }))[answers.indexOf(1)]).toBe("UNKNOWN_LEADER_EPOCH");

  // The followers have this record, and would learn that it is committed half a second later.
  await append();
  await three.kill([three.namesOf.kafka[answers.indexOf(1)]]);

  const ends = new Set();
  const readEnd = async () => {
    const reader = log.openReader("activity");
    const read = await reader.read([{ partition: 0, offset: 0 }], 0).catch(() => undefined);
    if (read?.slices[0].atEnd) ends.add(read.slices[0].nextOffset);
    await reader.close();
  };
  // Each backs off while there is no leader, so it takes many to meet the new one's first moments.
  const reads = [];
  while (!ends.has(2) && reads.length < 400) {
    reads.push(readEnd());
    await pause(150);
  }
  await Promise.all(reads);
  expect([...ends]).toEqual([2]);
});

test.each([
  ["refuses connections", (server) => server.close()],
  ["says nothing", () => {}],
])("the log is made, written, read and trimmed while the first listed broker %s", async (_, fail) => {
  const sockets = [];
  const lost = createServer((socket) => sockets.push(socket)).listen(0, "127.0.0.1");
  await once(lost, "listening");
  const TALLYHOUSE_KAFKA_BROKERS = `127.0.0.1:${lost.address().port},${stack.settings.TALLYHOUSE_KAFKA_BROKERS}`;
  fail(lost);
  const { stores } = await newStores({ env: { TALLYHOUSE_KAFKA_BROKERS } });
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    lost.close();
  });
  await stores.log.create("activity", { generation: 1, partitions: 1 });
  await stores.log.append("activity", new Map([[0, [{ key: "a", value: Buffer.from("a") }]]]));
  const reader = stores.log.openReader("activity");
  onTestFinished(() => reader.close());
  expect((await reader.read([{ partition: 0, offset: 0 }], 0)).slices).toMatchObject([{ nextOffset: 1, atEnd: true }]);
  await stores.log.trim("activity", { partition: 0, offset: 1 }, Date.now() + 1000);
  expect(await stores.log.ranges("activity")).toEqual([{ firstOffset: 1, nextOffset: 1 }]);
});

test("the log is made, written, read and trimmed while somebody else's topic has no leader", async () => {
  const { three, kafka, log, append } = await replicatedPartition();
  const admin = kafka.admin({ retry: { retries: 0 } });
  onTestFinished(() => admin.disconnect());
  await admin.createTopics({
    topics: [{ topic: "other", replicaAssignment: [{ partition: 0, replicas: [3] }] }],
    waitForLeaders: false,
  });
  await three.kill([three.namesOf.kafka[2]]);
  const hasNoLeader = () =>
    admin.fetchTopicMetadata({ topics: ["other"] }).then(
      () => false,
      ({ message }) => message.includes("no leader"),
    );
  expect(await waitUntil(hasNoLeader, 90_000)).toBe(true);

  await log.create("commands", { generation: 1, partitions: 1 });
  await append();
  const reader = log.openReader("activity");
  onTestFinished(() => reader.close());
  expect((await reader.read([{ partition: 0, offset: 0 }], 0)).slices).toMatchObject([{ nextOffset: 1, atEnd: true }]);
  await log.trim("activity", { partition: 0, offset: 1 }, Date.now() + 1000);
  expect(await log.ranges("activity")).toEqual([{ firstOffset: 1, nextOffset: 1 }]);
});
