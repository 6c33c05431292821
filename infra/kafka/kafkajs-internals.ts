import { createRequire } from "node:module";
import kafkajs, { type Broker, type Cluster, type Kafka, type KafkaMessage } from "kafkajs";

/**
 * Everything that reaches below kafkajs's public API, which is why its version is pinned.
 *
 * Its consumer resets an offset that is out of range without a word, and its producer can skip a partition whose leader
 * moved. So the log talks to the brokers through the cluster object that both are built on.
 */

const require = createRequire(import.meta.url);

export interface FetchedPartition {
  partition: number;
  lastStableOffset: string;
  messages: KafkaMessage[];
}

interface Resource {
  type: number;
  name: string;
  configNames: string[];
}

export type RawBroker = Broker & {
  describeConfigs(request: { resources: Resource[] }): Promise<kafkajs.DescribeConfigResponse>;
};

export type RawCluster = Cluster & { findBroker(node: { nodeId: string }): Promise<RawBroker> };

export function createCluster(kafka: Kafka): RawCluster {
  const key = Object.getOwnPropertySymbols(kafka).find(
    ({ description }) => description === "private:Kafka:createCluster",
  );
  const create = Reflect.get(kafka, key as symbol) as (options: object) => RawCluster;
  return create({ metadataMaxAge: 60_000, allowAutoTopicCreation: false, isolationLevel: READ_COMMITTED });
}

export const READ_COMMITTED = 1;

const Batch = require("kafkajs/src/consumer/batch.js");

/** Without transaction markers, aborted records, and the earlier records of the batch that holds the offset. */
export function visibleMessages(topic: string, offset: number, fetched: FetchedPartition): KafkaMessage[] {
  return new Batch(topic, String(offset), fetched).messages;
}

const { CompressionCodecs, CompressionTypes } = kafkajs;
const Lz4 = require("@2l/kafkajs-lz4");
CompressionCodecs[CompressionTypes.LZ4] = new (Lz4.default ?? Lz4)().codec;
CompressionCodecs[CompressionTypes.Snappy] = require("kafkajs-snappy");

// An idle connection would otherwise re-arm a zero-length timer for ever, at a twentieth of a core.
const requestQueue = require("kafkajs/src/network/requestQueue/index.js").prototype;
const scheduleCheck = requestQueue.scheduleCheckPendingRequests;
requestQueue.scheduleCheckPendingRequests = function (this: { pending: unknown[] }): void {
  if (this.pending.length > 0) scheduleCheck.call(this);
};
