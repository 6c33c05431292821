import kafkajs, { type Admin, type SASLOptions } from "kafkajs";
import { memoize } from "../../core/collections.ts";
import type { Cursor, EventLog, LogReader, OffsetRange, TopicShape } from "../../core/ports/event-log.ts";
import type { Risk } from "../../core/ports/inspection.ts";
import { waitUntil } from "../../core/waiting.ts";
import type { Topic } from "../../schemas/avro.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { type ServerAddress, type Tls, unavailable } from "../server-address.ts";
import { KafkaAppender } from "./kafka-appender.ts";
import { KafkaConnection } from "./kafka-connection.ts";
import { KafkaReader } from "./kafka-reader.ts";
import type { KafkaSecurity } from "./kafka-security.ts";
import { KafkaSeeds } from "./kafka-seeds.ts";
import { createKafka, type RawBroker } from "./kafkajs-internals.ts";
import {
  inSyncFor,
  isProtocolError,
  MAX_REPLICAS,
  readOffsets,
  readRanges,
  readShape,
  topicSettings,
} from "./topic-facts.ts";
import { topicName } from "./topic-names.ts";
import { readTopicRisks } from "./topic-risks.ts";

const CONNECT_MS = 3000;
const REQUEST_MS = 15_000;

export interface KafkaSettings {
  kafkaBrokers: string[];
  kafkaSecurity: KafkaSecurity;
  tls: Tls;
  namespace: string;
}

export class KafkaLog implements EventLog {
  private readonly seeds: KafkaSeeds;
  private readonly server: ServerAddress;
  private readonly namespace: string;
  private readonly connection: KafkaConnection;
  private readonly appenderOf = memoize(
    (topic: Topic) => new KafkaAppender(this.connection, this.name(topic), REQUEST_MS),
  );

  constructor({ kafkaBrokers: brokers, kafkaSecurity, tls, namespace }: KafkaSettings) {
    const options = {
      ssl: kafkaSecurity.useTls && { secureContext: tls },
      sasl: kafkaSecurity.sasl as SASLOptions | undefined,
      clientId: "tallyhouse",
      connectionTimeout: CONNECT_MS,
      requestTimeout: REQUEST_MS,
      retry: { retries: 0 },
      logLevel: kafkajs.logLevel.NOTHING,
    };
    this.seeds = new KafkaSeeds(brokers.map((broker) => createKafka({ ...options, brokers: [broker] })));
    this.server = { name: "Kafka", address: brokers.join(","), setting: "TALLYHOUSE_KAFKA_BROKERS" };
    this.namespace = namespace;
    this.connection = new KafkaConnection(this.seeds, this.server);
  }

  describe(topic: Topic): Promise<TopicShape | undefined> {
    return this.connection.use(async (cluster) => {
      try {
        return await readShape((await cluster.findControllerBroker()) as RawBroker, this.name(topic));
      } catch (error) {
        if (isProtocolError(error, "UNKNOWN_TOPIC_OR_PARTITION")) return undefined;
        throw error;
      }
    });
  }

  async create(topic: Topic, { generation, partitions }: TopicShape): Promise<void> {
    await this.withAdmin(async (admin, brokers) => {
      const replicationFactor = Math.min(brokers, MAX_REPLICAS);
      const inSync = { name: "min.insync.replicas", value: String(inSyncFor(replicationFactor)) };
      const configEntries = [...topicSettings(generation), inSync];
      const topics = [{ topic: this.name(topic), numPartitions: partitions, replicationFactor, configEntries }];
      await admin.createTopics({ topics, waitForLeaders: false });
    });
    await waitUntil(async () => (await this.describe(topic)) !== undefined, REQUEST_MS);
  }

  append(topic: Topic, recordsByPartition: Map<number, KeyedRecord[]>): Promise<Map<number, number>> {
    return this.appenderOf(topic).append(recordsByPartition);
  }

  ranges(topic: Topic): Promise<OffsetRange[]> {
    return this.connection.use((cluster) => readRanges(cluster, this.name(topic)));
  }

  openReader(topic: Topic): LogReader {
    return new KafkaReader(new KafkaConnection(this.seeds, this.server), this.name(topic));
  }

  async trim(topic: Topic, { partition, offset }: Cursor, arrivedBefore: number): Promise<void> {
    const held = (await this.ranges(topic))[partition];
    const at = { fromTimestamp: arrivedBefore };
    const firstYoung =
      (await this.connection.use((cluster) => readOffsets(cluster, this.name(topic), at)))[partition] ?? 0;
    const firstKept = firstYoung < 0 ? offset : Math.min(offset, firstYoung);
    if (!held || firstKept <= held.firstOffset) return;
    const partitions = [{ partition, offset: String(firstKept) }];
    await this.withAdmin(async (admin) => {
      // The deletion looks for the leader only among what the client has been told.
      await admin.fetchTopicMetadata({ topics: [this.name(topic)] });
      await admin.deleteTopicRecords({ topic: this.name(topic), partitions });
    });
  }

  async reportProgress(topic: Topic, stage: string, cursors: Cursor[]): Promise<void> {
    const groupId = `${this.namespace}.${stage}`;
    const partitions = cursors.map(({ partition, offset }) => ({ partition, offset: String(offset) }));
    await this.connection.use(async (cluster) => {
      const coordinator = await cluster.findGroupCoordinator({ groupId });
      const topics = [{ topic: this.name(topic), partitions }];
      await coordinator.offsetCommit({ groupId, groupGenerationId: -1, memberId: "", topics });
    });
  }

  /** The topic must exist. */
  risks(topic: Topic): Promise<Risk[]> {
    return this.connection.use(async (cluster) =>
      readTopicRisks((await cluster.findControllerBroker()) as RawBroker, this.name(topic)),
    );
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private name(topic: Topic): string {
    return topicName(this.namespace, topic);
  }

  private async withAdmin(task: (admin: Admin, brokers: number) => Promise<void>): Promise<void> {
    let admin: Admin | undefined;
    try {
      admin = await this.seeds.connect((seed) => seed.admin({ retry: { retries: 3 } }));
      await task(admin, (await admin.describeCluster()).brokers.length);
    } catch (error) {
      throw unavailable(this.server, error);
    } finally {
      await admin?.disconnect();
    }
  }
}
