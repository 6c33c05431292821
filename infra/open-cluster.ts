import { messageOf, Outage } from "../core/errors.ts";
import type { CacheLimits } from "../core/ports/history-cache.ts";
import type { Logger } from "../core/ports/logger.ts";
import type { Backend } from "../core/ports/stores.ts";
import { schemaText } from "../schemas/avro.ts";
import { HbaseHistory } from "./hbase/hbase-history.ts";
import { BullmqJobs } from "./jobs/bullmq-jobs.ts";
import { ConfluentRegistry } from "./kafka/confluent-registry.ts";
import { KafkaLog } from "./kafka/kafka-log.ts";
import { RedisCache } from "./redis/redis-cache.ts";
import { RedisConnection } from "./redis/redis-connection.ts";
import { RedisLinkCache } from "./redis/redis-link-cache.ts";
import { RedisLive } from "./redis/redis-live.ts";
import { RedisPresence } from "./redis/redis-presence.ts";
import { RedisShared } from "./redis/redis-shared.ts";

export interface ClusterSettings {
  kafkaBrokers: string[];
  registryUrl: string;
  redisUrl: string;
  hbaseUrl: string;
  namespace: string;
}

/** Reaches all four servers, and names every one that does not answer. */
export async function openCluster(
  settings: ClusterSettings,
  cacheLimits: CacheLimits,
  logger: Logger,
  now: () => number,
): Promise<Backend> {
  const { namespace } = settings;
  const log = new KafkaLog(settings.kafkaBrokers, namespace);
  const registry = new ConfluentRegistry(settings.registryUrl, namespace);
  const redis = new RedisConnection(settings.redisUrl, namespace);
  const history = new HbaseHistory(settings.hbaseUrl, namespace);
  const close = async (): Promise<void> => {
    await Promise.all([log.close(), registry.close(), redis.close(), history.close()]);
  };

  const checks = await Promise.allSettled([
    log.describe("activity"),
    registry.register("activity", schemaText("activity")),
    redis.connect(),
    history.createTable(),
  ]);
  const failures = checks.flatMap((check) => (check.status === "rejected" ? [messageOf(check.reason)] : []));
  if (failures.length > 0) {
    await close();
    throw new Outage("store-unavailable", failures.join("\n"));
  }
  return {
    log,
    registry,
    live: new RedisLive(redis),
    cache: new RedisCache(redis, cacheLimits, now),
    linkCache: new RedisLinkCache(redis),
    shared: new RedisShared(redis),
    presence: new RedisPresence(redis),
    history,
    jobs: new BullmqJobs(settings.redisUrl, namespace, logger),
    close,
  };
}
