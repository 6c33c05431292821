import { join, resolve } from "node:path";
import { CronExpressionParser } from "cron-parser";
import { isTimeZone } from "../core/calendar.ts";
import { BadRequest } from "../core/errors.ts";
import { DAY_MS } from "../core/limits.ts";
import type { CacheLimits } from "../core/ports/history-cache.ts";
import type { SpoolSettings } from "../infra/embedded/lmdb-spool.ts";
import type { ClusterSettings } from "../infra/open-cluster.ts";
import { MAX_PARTITIONS } from "../schemas/partitioner.ts";
import { type Environment, Variables } from "./variables.ts";

export interface Settings {
  dataDir: string;
  archiveDir: string;
  /** Nothing for the embedded mode. */
  cluster: ClusterSettings | undefined;
  /** These two are fixed when the installation is created, and only checked afterwards. */
  timeZone: string | undefined;
  partitions: number | undefined;
  spool: SpoolSettings;
  cache: CacheLimits;
  keepLogMs: number;
  reconcileCron: string;
  batchMemoryMb: number;
  logLevel: string;
}

const SERVER_SETTINGS = ["KAFKA_BROKERS", "SCHEMA_REGISTRY_URL", "REDIS_URL", "HBASE_URL"];
const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];

export function readSettings(environment: Environment): Settings {
  const env = new Variables(environment);
  const dataDir = resolve(env.text("DATA_DIR") ?? "data");
  const cluster = readCluster(env);
  return {
    dataDir,
    archiveDir: resolve(env.checked("ARCHIVE", "a folder", isFolder) ?? join(dataDir, "archive")),
    cluster,
    timeZone: env.checked("TIME_ZONE", "an IANA time zone, like Europe/Lisbon", isTimeZone),
    partitions: env.integer("PARTITIONS", 1, MAX_PARTITIONS),
    spool: {
      maxBytes: (env.integer("SPOOL_MB", 16, 1_000_000) ?? 1024) * 1024 * 1024,
      syncFirst: env.checked("SPOOL_SYNC", "first or after", (text) => /^(first|after)$/.test(text)) === "first",
    },
    cache: {
      maxBytes: (env.integer("CACHE_MB", 1, 1_000_000) ?? (cluster ? 512 : 32)) * 1024 * 1024,
      keepMs: (env.integer("CACHE_DAYS", 1, 3650) ?? 7) * DAY_MS,
    },
    keepLogMs: (env.integer("KEEP_LOG_DAYS", 0, 10_000) ?? 7) * DAY_MS,
    reconcileCron: env.checked("RECONCILE_CRON", "a cron pattern, like 30 3 * * *", isCron) ?? "30 3 * * *",
    batchMemoryMb: env.integer("BATCH_MEMORY_MB", 128, 1_000_000) ?? 192,
    logLevel:
      env.checked("LOG_LEVEL", `one of ${LOG_LEVELS.join(", ")}`, (text) => LOG_LEVELS.includes(text)) ?? "info",
  };
}

function readCluster(env: Variables): ClusterSettings | undefined {
  const missing = SERVER_SETTINGS.filter((name) => env.text(name) === undefined);
  if (missing.length === SERVER_SETTINGS.length) return undefined;
  if (missing.length > 0) {
    const names = missing.map((name) => `TALLYHOUSE_${name}`).join(", ");
    throw new BadRequest("invalid-setting", `Cluster mode also needs ${names}. Set all four servers, or none.`);
  }
  const brokersOf = (text = ""): string[] => text.split(",").map((broker) => broker.trim());
  const isBrokers = (text: string): boolean => brokersOf(text).every((broker) => /^[^\s/]+:\d{1,5}$/.test(broker));
  const isNamespace = (text: string): boolean => /^[a-z0-9][a-z0-9_-]{0,63}$/i.test(text);
  return {
    kafkaBrokers: brokersOf(env.checked("KAFKA_BROKERS", "host:port pairs with commas between them", isBrokers)),
    registryUrl: env.url("SCHEMA_REGISTRY_URL", "http"),
    redisUrl: env.url("REDIS_URL", "redis"),
    hbaseUrl: env.url("HBASE_URL", "http"),
    namespace: env.checked("NAMESPACE", "up to 64 letters, digits, _ and -", isNamespace) ?? "tallyhouse",
  };
}

export function isFolder(text: string): boolean {
  return !/^[a-z0-9]+:\/\//i.test(text);
}

function isCron(text: string): boolean {
  try {
    return CronExpressionParser.parse(text).hasNext();
  } catch {
    return false;
  }
}
