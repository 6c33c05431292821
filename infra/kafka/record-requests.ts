import { Decoder, Encoder, type RawBroker, READ_COMMITTED, requests } from "./kafkajs-internals.ts";
import type { AbortedTransaction } from "./record-batches.ts";

/** Produce and Fetch with their record batches as bytes. Each throws the first error that a partition reports. */

/** Both are spoken by every broker since Kafka 2.1. */
const PRODUCE_VERSION = 7;
/**
 * The last that only a leader answers. With a later one, a broker that has handed the partition over goes on answering as
 * a follower, and its end of the log may be behind.
 */
const FETCH_VERSION = 10;
const ALL_REPLICAS = -1;

export async function produce(
  broker: RawBroker,
  topic: string,
  batches: { partition: number; batch: Buffer }[],
  timeout: number,
): Promise<{ partition: number; baseOffset: string }[]> {
  const exchange = requests.Produce.protocol({ version: PRODUCE_VERSION })({ acks: ALL_REPLICAS, timeout });
  const partitions = batches.map(({ partition, batch }) => new Encoder().writeInt32(partition).writeBytes(batch));
  const topics = [new Encoder().writeString(topic).writeArray(partitions)];
  const encode = async () =>
    new Encoder().writeString(null).writeInt16(ALL_REPLICAS).writeInt32(timeout).writeArray(topics);
  const reply = await broker.connectionPool.send<{ topics: { partitions: Awaited<ReturnType<typeof produce>> }[] }>({
    ...exchange,
    request: { ...exchange.request, encode },
  });
  return reply.topics.flatMap((each) => each.partitions);
}

export interface FetchRequest {
  maxWaitTime: number;
  maxBytes: number;
  /** The broker fills its reply in this order. */
  partitions: { partition: number; currentLeaderEpoch?: number | undefined; fetchOffset: string; maxBytes: number }[];
}

export interface FetchedPartition {
  partition: number;
  highWatermark: number;
  /** Where the first open transaction starts, or else the high watermark. */
  lastStableOffset: number;
  aborted: AbortedTransaction[];
  batches: Buffer;
}

export async function fetch(broker: RawBroker, topic: string, request: FetchRequest): Promise<FetchedPartition[]> {
  const { partitions, ...limits } = request;
  const terms = { ...limits, minBytes: 1, isolationLevel: READ_COMMITTED, topics: [{ topic, partitions }] };
  const exchange = requests.Fetch.protocol({ version: FETCH_VERSION })(terms);
  const reply = await broker.connectionPool.send<{ responses: { partitions: FetchedPartition[] }[] }>({
    ...exchange,
    response: { ...exchange.response, decode: decodeFetch },
  });
  return reply.responses.flatMap((each) => each.partitions);
}

function decodeFetch(bytes: Buffer): object {
  const reply = new Decoder(bytes);
  const int64 = (): string => reply.readInt64().toString();
  const partition = () => ({
    partition: reply.readInt32(),
    errorCode: reply.readInt16(),
    highWatermark: Number(int64()),
    lastStableOffset: Number(int64()),
    logStartOffset: int64(),
    aborted: reply.readArray(() => ({ producerId: int64(), firstOffset: int64() })),
    batches: reply.readBytes() ?? Buffer.alloc(0),
  });
  return {
    clientSideThrottleTime: reply.readInt32(),
    errorCode: reply.readInt16(),
    sessionId: reply.readInt32(),
    responses: reply.readArray(() => ({ topicName: reply.readString(), partitions: reply.readArray(partition) })),
  };
}
