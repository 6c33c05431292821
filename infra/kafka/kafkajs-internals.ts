import { createRequire } from "node:module";
import kafkajs, { type Broker, type Cluster, type Kafka } from "kafkajs";

/**
 * Everything that reaches below kafkajs's public API, which is why its version is pinned.
 *
 * Its consumer resets an offset that is out of range without a word, and its producer can skip a partition whose leader
 * moved. So the log talks to the brokers through the cluster object that both are built on.
 */

const require = createRequire(import.meta.url);

interface Resource {
  type: number;
  name: string;
  configNames: string[];
}

export type RawBroker = Broker & {
  describeConfigs(request: { resources: Resource[] }): Promise<kafkajs.DescribeConfigResponse>;
  connectionPool: { send<Reply>(exchange: object): Promise<Reply> };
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

/** For the protocol's primitives, and each request by its name and version. */
export const Encoder = require("kafkajs/src/protocol/encoder.js");
export const Decoder = require("kafkajs/src/protocol/decoder.js");
export const { requests } = require("kafkajs/src/protocol/requests/index.js");
export const crc32c: (bytes: Buffer) => number = require("kafkajs/src/protocol/recordBatch/crc32C/index.js");

interface Codec {
  compress(input: { buffer: Buffer }): Promise<Buffer>;
  decompress(bytes: Buffer): Promise<Buffer>;
}

/** By a batch's attributes. Null for one that is not compressed. */
export const codecOf: (attributes: number) => Codec | null =
  require("kafkajs/src/protocol/message/compression/index.js").lookupCodecByAttributes;
export const { LZ4 } = kafkajs.CompressionTypes;

const { CompressionCodecs, CompressionTypes } = kafkajs;
const Lz4 = require("@2l/kafkajs-lz4");
CompressionCodecs[LZ4] = new (Lz4.default ?? Lz4)().codec;
CompressionCodecs[CompressionTypes.Snappy] = require("kafkajs-snappy");

// An idle connection would otherwise re-arm a zero-length timer for ever, at a twentieth of a core.
const requestQueue = require("kafkajs/src/network/requestQueue/index.js").prototype;
const scheduleCheck = requestQueue.scheduleCheckPendingRequests;
requestQueue.scheduleCheckPendingRequests = function (this: { pending: unknown[] }): void {
  if (this.pending.length > 0) scheduleCheck.call(this);
};
