import type { Ports } from "../port-names.ts";
import { runToEnd } from "../run-to-end.ts";
import { LOOPBACK, type Server, type Site } from "../server.ts";
import { askRedis, redisProcess, redisServer, redisUrl } from "./redis.ts";

const DOWN_AFTER_MS = 3000;
const CREATE_TIMEOUT_MS = 60_000;
const SENTINEL_NAME = "tallyhouse";
const NODES = ["", "2", "3", "4", "5", "6"] as const;
const SENTINELS = ["sentinel1", "sentinel2", "sentinel3"] as const;

interface RedisLayout {
  servers: Record<string, Server>;
  settings(ports: Ports): Record<string, string>;
  /** Resolves if the running servers work together, with a replica ready for each primary. */
  join(site: Site): Promise<void>;
}

const single: RedisLayout = {
  servers: { redis: redisServer(["redis"]) },
  settings: (ports) => ({ TALLYHOUSE_REDIS_URL: redisUrl(ports.redis) }),
  async join() {},
};

const sentinelSettings = (ports: Ports): string[] => [
  `sentinel monitor ${SENTINEL_NAME} ${LOOPBACK} ${ports.redis} 2`,
  `sentinel down-after-milliseconds ${SENTINEL_NAME} ${DOWN_AFTER_MS}`,
  `sentinel failover-timeout ${SENTINEL_NAME} ${2 * DOWN_AFTER_MS}`,
];

/** A primary, its replica and three sentinels. */
const sentinel: RedisLayout = {
  servers: {
    redis: redisServer(["redis"]),
    redis2: redisServer(["redis2"], (ports) => [`replicaof ${LOOPBACK} ${ports.redis}`]),
    ...Object.fromEntries(SENTINELS.map((name) => [name, redisProcess([name], sentinelSettings, ["--sentinel"])])),
  },
  settings: (ports) => ({
    TALLYHOUSE_REDIS_URL: SENTINELS.map((name) => redisUrl(ports[name])).join(","),
    TALLYHOUSE_REDIS_SENTINEL: SENTINEL_NAME,
  }),
  async join({ ports }) {
    await checkReplicas([ports.redis, ports.redis2]);
    for (const name of SENTINELS) {
      const known = String(await askRedis(ports[name], "INFO", "sentinel"));
      if (!/status=ok.*slaves=1,sentinels=3/.test(known)) throw new Error(`${name} does not know the others yet`);
    }
  },
};

/** Three primaries, each with a replica. */
const cluster: RedisLayout = {
  servers: Object.fromEntries(
    NODES.map((node) => [
      `redis${node}`,
      redisServer([`redis${node}`, `redisBus${node}`], (ports) => [
        "cluster-enabled yes",
        `cluster-port ${ports[`redisBus${node}`]}`,
        `cluster-node-timeout ${DOWN_AFTER_MS}`,
      ]),
    ]),
  ),
  settings: (ports) => ({
    TALLYHOUSE_REDIS_URL: NODES.map((node) => redisUrl(ports[`redis${node}`])).join(","),
    TALLYHOUSE_REDIS_CLUSTER: "true",
  }),
  async join({ ports }) {
    const all = NODES.map((node) => ports[`redis${node}`]);
    const states = () => Promise.all(all.map(async (port) => String(await askRedis(port, "CLUSTER", "INFO"))));
    if ((await states()).every((state) => state.includes("cluster_slots_assigned:0\r"))) {
      const create = [
        "create",
        ...all.map((port) => `${LOOPBACK}:${port}`),
        "--cluster-replicas",
        "1",
        "--cluster-yes",
      ];
      await runToEnd(
        { program: "redis-cli", args: ["--cluster", ...create] },
        { timeoutMs: CREATE_TIMEOUT_MS, failure: "The Redis servers could not be joined into a cluster." },
      );
    }
    if (!(await states()).every((state) => state.includes("cluster_state:ok"))) throw new Error("slots are not served");
    await checkReplicas(all);
  },
};

async function checkReplicas(ports: number[]): Promise<void> {
  const roles = await Promise.all(ports.map(async (port) => String(await askRedis(port, "INFO", "replication"))));
  const following = roles.filter((role) => role.includes("master_link_status:up"));
  if (following.length !== ports.length / 2) throw new Error("a primary has no replica");
}

export const REDIS_LAYOUTS = { single, sentinel, cluster };
export type RedisLayoutName = keyof typeof REDIS_LAYOUTS;
