import { type Group, openGroup } from "./group.ts";
import { isRunning, waitUntilUsable } from "./lifecycle.ts";
import type { Report } from "./server.ts";
import { checkGatewayReachesHbase, gatewayUrl, hbase, hbaseGateway } from "./servers/hbase.ts";
import { kafkaBroker, kafkaNode } from "./servers/kafka.ts";
import { REDIS_LAYOUTS, type RedisLayoutName } from "./servers/redis-layouts.ts";
import { registry, registryUrl } from "./servers/registry.ts";

export interface Layout {
  brokers: 1 | 3;
  gateways: 1 | 2;
  redis: RedisLayoutName;
}

export const ONE_OF_EACH: Layout = { brokers: 1, gateways: 1, redis: "single" };

export interface Stack extends Group {
  layout: Layout;
  settings: Record<string, string>;
  /** The servers of each kind. Sentinels are not among those of Redis. */
  namesOf: Record<"kafka" | "redis" | "gateway", string[]>;
  zookeeperPort: number;
}

/** The four services that an installation needs. A folder keeps the layout with which it was first opened. */
export async function openStack(dir: string, report: Report = () => {}, layout = ONE_OF_EACH): Promise<Stack> {
  const brokers = (["", "2", "3"] as const).slice(0, layout.brokers);
  const gateways = (["", "2"] as const).slice(0, layout.gateways);
  const redis = REDIS_LAYOUTS[layout.redis];
  const servers = {
    ...Object.fromEntries(brokers.map((node) => [`kafka${node}`, kafkaNode(node, brokers)])),
    registry,
    ...redis.servers,
    hbase,
    ...Object.fromEntries(gateways.map((node) => [`hbase-gateway${node}`, hbaseGateway(node)])),
  };
  const group = await openGroup(dir, servers, report);
  const { ports, instance } = group;
  const [kafka = [], redises = [], gateway = []] = ["kafka", "redis", "hbase-gateway"].map((kind) =>
    group.names.filter((name) => name.startsWith(kind)),
  );

  return {
    ...group,
    layout,
    settings: {
      TALLYHOUSE_KAFKA_BROKERS: brokers.map((node) => kafkaBroker(ports, node)).join(","),
      TALLYHOUSE_SCHEMA_REGISTRY_URL: registryUrl(ports),
      ...redis.settings(ports),
      TALLYHOUSE_HBASE_URL: gateways.map((node) => gatewayUrl(ports, node)).join(","),
    },
    namesOf: { kafka, redis: redises, gateway },
    zookeeperPort: ports.zookeeper,
    async start(names = group.names) {
      await group.start(names);
      const isUp = (name: string): boolean => isRunning(instance(name));
      const asksFor = (some: string[]): boolean => some.some((name) => names.includes(name));
      if (asksFor(redises) && redises.every(isUp)) await waitUntilUsable(instance(redises[0] as string), redis.join);
      for (const node of gateways) {
        const pair = ["hbase", `hbase-gateway${node}`];
        if (!asksFor(pair) || !pair.every(isUp)) continue;
        await waitUntilUsable(instance("hbase"), () => checkGatewayReachesHbase(gatewayUrl(ports, node)));
      }
    },
  };
}
