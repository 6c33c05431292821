import { readFileSync } from "node:fs";
import { Redis } from "ioredis";
import { LIVE_FORMAT } from "../../schemas/live-values.ts";
import { withDeadline } from "../deadline.ts";
import { type ServerAddress, unavailable } from "../server-address.ts";

const SCRIPTS = [
  "read",
  "start",
  "apply",
  "compact",
  "raise-floor",
  "sweep",
  "row-names",
  "cache",
  "links",
  "shared",
] as const;
type Script = (typeof SCRIPTS)[number];

const CONNECT_MS = 3000;
const COMMAND_MS = 10_000;
const RECONNECT_MS = 200;
/** For calls that a request can do without, should Redis hang. */
export const QUICK_MS = 500;

const lua = (name: string): string => readFileSync(new URL(`${name}.lua`, import.meta.url), "utf8");

export function redisServer(url: string): ServerAddress {
  return { name: "Redis", address: url, setting: "TALLYHOUSE_REDIS_URL" };
}

/** One connection that fails at once while Redis is away, so that callers can answer without it. */
export class RedisConnection {
  /** Starts every key of the installation. */
  readonly prefix: string;
  private readonly redis: Redis;
  private readonly server: ServerAddress;
  private lastFailure: Error | undefined;

  constructor(url: string, namespace: string) {
    this.prefix = `${namespace}:${LIVE_FORMAT}`;
    this.server = redisServer(url);
    this.redis = new Redis(url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      connectTimeout: CONNECT_MS,
      commandTimeout: COMMAND_MS,
      retryStrategy: () => RECONNECT_MS,
    });
    this.redis.on("error", (error) => {
      this.lastFailure = error;
    });
    const keys = lua("keys");
    for (const script of SCRIPTS) this.redis.defineCommand(`th-${script}`, { lua: `${keys}\n${lua(script)}` });
  }

  connect(): Promise<void> {
    return this.call((redis) => redis.connect());
  }

  async call<T>(command: (redis: Redis) => Promise<T>): Promise<T> {
    try {
      return await command(this.redis);
    } catch (error) {
      throw unavailable(this.server, this.redis.status === "ready" ? error : (this.lastFailure ?? "not connected"));
    }
  }

  /** `slot` is a partition or a name. The caller states the reply's type, which the top of the script describes. */
  script<Reply>(script: Script, slot: number | string, request: object, withinMs?: number): Promise<Reply> {
    return this.call((redis) => {
      const run = (): Promise<Reply> =>
        Reflect.get(redis, `th-${script}`).call(redis, 1, this.key(slot), JSON.stringify(request));
      return withinMs === undefined ? run() : withDeadline(withinMs, run);
    });
  }

  /** One script for several partitions, with an argument of bytes for each if it takes those. */
  scriptOver(script: Script, partitions: number[], request: object, bytes: Buffer[] = []): Promise<Buffer> {
    const keys = partitions.map((partition) => this.key(partition));
    return this.call((redis) =>
      Reflect.get(redis, `th-${script}Buffer`).call(redis, keys.length, ...keys, JSON.stringify(request), ...bytes),
    );
  }

  /** For a script that answers as SCAN does. */
  async *pages(script: Script, partition: number, request: object = {}): AsyncIterable<string[]> {
    let cursor = "0";
    do {
      const page = await this.script<[string, string[]]>(script, partition, { ...request, cursor });
      cursor = page[0];
      yield page[1];
    } while (cursor !== "0");
  }

  async close(): Promise<void> {
    this.redis.disconnect();
  }

  private key(slot: number | string): string {
    return `${this.prefix}:{${slot}}`;
  }
}

/** As Redis takes them: name, value, name, value. */
export function flatten(pairs: Map<string, string>): string[] {
  const flat: string[] = [];
  for (const [name, value] of pairs) flat.push(name, value);
  return flat;
}
