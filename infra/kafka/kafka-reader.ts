import type { Cursor, LogReader, Slice, TopicShape } from "../../core/ports/event-log.ts";
import { type KafkaConnection, leadersOf } from "./kafka-connection.ts";
import {
  type FetchedPartition,
  type RawBroker,
  type RawCluster,
  READ_COMMITTED,
  visibleMessages,
} from "./kafkajs-internals.ts";
import { isProtocolError, readRanges, readShape } from "./topic-facts.ts";

/** These count compressed bytes, and a decoded record takes some fifty times its share of them. */
const MAX_PARTITION_BYTES = 256 * 1024;
const MAX_FETCH_BYTES = 768 * 1024;
/** A read waits for every broker, so an idle one must not hold back the records of another for long. */
const MAX_WAIT_AMONG_BROKERS_MS = 20;
const NO_BYTES = Buffer.alloc(0);

type Fetched = { shape: TopicShape; slices: Slice[] };

/** Fetches from stated offsets, outside any consumer group. It has connections of its own, since a fetch blocks one. */
export class KafkaReader implements LogReader {
  private readonly connection: KafkaConnection;
  private readonly topic: string;

  constructor(connection: KafkaConnection, topic: string) {
    this.connection = connection;
    this.topic = topic;
  }

  read(cursors: Cursor[], waitMs: number): Promise<Fetched> {
    return this.connection.use(async (cluster) => {
      const offsets = new Map(cursors.map(({ partition, offset }) => [partition, offset]));
      const leaders = await leadersOf(cluster, this.topic, [...offsets.keys()]);
      const maxWaitMs = leaders.length > 1 ? Math.min(waitMs, MAX_WAIT_AMONG_BROKERS_MS) : waitMs;
      const fetched = await Promise.all(
        leaders.map(async ({ broker, partitions }) => {
          const led = partitions.map((partition) => ({ partition, offset: offsets.get(partition) as number }));
          const slices = await this.fetch(cluster, broker, led, maxWaitMs);
          return { slices, shape: await readShape(broker, this.topic) };
        }),
      );
      const { shape } = fetched[0] as Fetched;
      if (fetched.some((each) => each.shape.generation !== shape.generation)) throw new Error("the brokers disagree");
      return { shape, slices: fetched.flatMap(({ slices }) => slices) };
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async fetch(
    cluster: RawCluster,
    broker: RawBroker,
    cursors: Cursor[],
    maxWaitTime: number,
  ): Promise<Slice[]> {
    const partitions = cursors.map(({ partition, offset }) => ({
      partition,
      fetchOffset: String(offset),
      maxBytes: MAX_PARTITION_BYTES,
    }));
    const topics = [{ topic: this.topic, partitions }];
    try {
      const reply = await broker.fetch({
        maxWaitTime,
        maxBytes: MAX_FETCH_BYTES,
        isolationLevel: READ_COMMITTED,
        topics,
      });
      const fetched: FetchedPartition[] = reply.responses.flatMap((each: { partitions: unknown }) => each.partitions);
      return cursors.map((cursor) =>
        this.sliceOf(
          cursor,
          fetched.find(({ partition }) => partition === cursor.partition),
        ),
      );
    } catch (error) {
      if (!isProtocolError(error, "OFFSET_OUT_OF_RANGE")) throw error;
      return this.findOutOfRange(cluster, cursors);
    }
  }

  private sliceOf({ partition, offset }: Cursor, fetched: FetchedPartition | undefined): Slice {
    if (!fetched) return { kind: "records", partition, records: [], nextOffset: offset, atEnd: false };
    const records = visibleMessages(this.topic, offset, fetched).map((message) => ({
      offset: Number(message.offset),
      arrivedAt: Number(message.timestamp),
      value: message.value ?? NO_BYTES,
    }));
    const nextOffset = Math.max(offset, Number(fetched.messages.at(-1)?.offset ?? -1) + 1);
    return { kind: "records", partition, records, nextOffset, atEnd: nextOffset >= Number(fetched.lastStableOffset) };
  }

  /** One bad offset fails a whole fetch. The other partitions get an empty slice this time. */
  private async findOutOfRange(cluster: RawCluster, cursors: Cursor[]): Promise<Slice[]> {
    const ranges = await readRanges(cluster, this.topic);
    return cursors.map((cursor) => {
      const held = ranges[cursor.partition];
      const isOut = held && (cursor.offset < held.firstOffset || cursor.offset > held.nextOffset);
      return isOut ? { kind: "out-of-range", partition: cursor.partition, held } : this.sliceOf(cursor, undefined);
    });
  }
}
