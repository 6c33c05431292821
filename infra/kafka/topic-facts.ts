import kafkajs from "kafkajs";
import type { OffsetRange, TopicShape } from "../../core/ports/event-log.ts";
import type { RawBroker, RawCluster } from "./kafkajs-internals.ts";

/**
 * The generation lives in a topic setting that does nothing unless the topic is compacted, and whose default is 0. It
 * is thus created and deleted in one step with the topic itself.
 */
const GENERATION_SETTING = "min.compaction.lag.ms";

export const MAX_REPLICAS = 3;
export const inSyncFor = (replicas: number): number => Math.floor(replicas / 2) + 1;

/** With these, only Tallyhouse's own trimming takes a record out of the log. */
export const KEEPING_SETTINGS = {
  "cleanup.policy": "delete",
  "retention.ms": "-1",
  "retention.bytes": "-1",
  "unclean.leader.election.enable": "false",
};

export function topicSettings(generation: number): { name: string; value: string }[] {
  return Object.entries({
    [GENERATION_SETTING]: String(generation),
    ...KEEPING_SETTINGS,
    "message.timestamp.type": "LogAppendTime",
    "max.message.bytes": String(16 * 1024 * 1024),
  }).map(([name, value]) => ({ name, value }));
}

export function isProtocolError(error: unknown, type: string): boolean {
  return error instanceof Error && "type" in error && error.type === type;
}

export async function readShape(broker: RawBroker, topic: string): Promise<TopicShape> {
  const resource = { type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configNames: [GENERATION_SETTING] };
  const [metadata, configs] = await Promise.all([
    broker.metadata([topic]),
    broker.describeConfigs({ resources: [resource] }),
  ]);
  return {
    generation: Number(configs.resources[0]?.configEntries[0]?.configValue ?? 0),
    partitions: metadata.topicMetadata[0]?.partitionMetadata.length ?? 0,
  };
}

/** The largest batch that the topic takes. One must also fit in a segment. */
export async function readBatchLimit(broker: RawBroker, topic: string): Promise<number> {
  const configNames = ["max.message.bytes", "segment.bytes"];
  const resource = { type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configNames };
  const { resources } = await broker.describeConfigs({ resources: [resource] });
  return Math.min(...resources.flatMap(({ configEntries }) => configEntries.map((each) => Number(each.configValue))));
}

export async function readRanges(cluster: RawCluster, topic: string): Promise<OffsetRange[]> {
  await cluster.addTargetTopic(topic);
  const firsts = await readOffsets(cluster, topic, { fromBeginning: true });
  const nexts = await readOffsets(cluster, topic, { fromBeginning: false });
  return firsts.map((firstOffset, partition) => ({ firstOffset, nextOffset: nexts[partition] as number }));
}

/** By partition. For a time, the first offset that arrived at or after it, or -1 if none has. */
export async function readOffsets(
  cluster: RawCluster,
  topic: string,
  at: { fromBeginning: boolean } | { fromTimestamp: number },
): Promise<number[]> {
  const partitions = cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => ({ partition: partitionId }));
  const [found] = await cluster.fetchTopicsOffset([{ topic, partitions, ...at }]);
  const offsets = (found?.partitions ?? [])
    .sort((a, b) => a.partition - b.partition)
    .map(({ offset }) => Number(offset));
  if (offsets.length === 0 || offsets.length < partitions.length)
    throw new Error(`a partition of ${topic} has no leader`);
  return offsets;
}
