import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type Instance, isRunning, killServer, startServer, stopServer, waitUntilUsable } from "./lifecycle.ts";
import { type Ports, rememberedPorts } from "./ports.ts";
import { LOOPBACK, type Report, SERVER_NAMES, type Server, type ServerName } from "./server.ts";
import { logFile } from "./server-log.ts";
import { runningPid } from "./server-process.ts";
import { checkGatewayReachesHbase, gatewayUrl, hbase, hbaseGateway } from "./servers/hbase.ts";
import { kafka, kafkaBroker } from "./servers/kafka.ts";
import { redis, redisUrl } from "./servers/redis.ts";
import { registry, registryUrl } from "./servers/registry.ts";

export type { ServerName };

const SERVERS: Record<ServerName, Server> = { kafka, registry, redis, hbase, "hbase-gateway": hbaseGateway };

export type StackSettings = ReturnType<typeof settingsFor>;

export interface ServerStatus {
  name: ServerName;
  /** `unready` is a process that runs but fails its check: still starting, or stuck. */
  state: "ready" | "unready" | "stopped";
  pid: number | undefined;
  address: string;
  log: string;
}

/** Each call acts on all servers unless it is given names, and resolves once it has taken effect. */
export interface Stack {
  settings: StackSettings;
  zookeeperPort: number;
  /** Starts those that are not running, and waits until all are usable. */
  start(names?: readonly ServerName[]): Promise<void>;
  stop(names?: readonly ServerName[]): Promise<void>;
  /** Ends them with SIGKILL, as a crash would. */
  kill(names: readonly ServerName[]): Promise<void>;
  /** Ends every server and deletes its data and logs. The ports stay, and with them the settings. */
  reset(): Promise<void>;
  status(): Promise<ServerStatus[]>;
}

/** Starts nothing. All state is in `dir`, so any number of processes can open the same stack. */
export async function openStack(dir: string, report: Report = () => {}): Promise<Stack> {
  const root = resolve(dir);
  const ports = await rememberedPorts(root);
  const instance = (name: ServerName): Instance => ({
    name,
    server: SERVERS[name],
    home: join(root, name),
    ports,
    report,
  });

  async function forEach(names: readonly ServerName[], act: (instance: Instance) => Promise<void>): Promise<void> {
    // Every action ends before a failure is thrown, so that no server starts after the caller has cleaned up.
    const outcomes = await Promise.allSettled([...new Set(names)].map(instance).map(act));
    const errors: Error[] = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    if (errors.length > 0) throw new AggregateError(errors, errors.map((error) => error.message).join("\n\n"));
  }

  return {
    settings: settingsFor(ports),
    zookeeperPort: ports.zookeeper,
    async start(names = SERVER_NAMES) {
      await forEach(names, startServer);
      const pair = [instance("hbase"), instance("hbase-gateway")];
      if (pair.some(({ name }) => names.includes(name)) && pair.every(isRunning)) {
        await waitUntilUsable(instance("hbase"), checkGatewayReachesHbase);
      }
    },
    stop: (names = SERVER_NAMES) => forEach(names, stopServer),
    kill: (names) => forEach(names, killServer),
    async reset() {
      await forEach(SERVER_NAMES, killServer);
      await forEach(SERVER_NAMES, ({ home }) => rm(home, { recursive: true, force: true }));
    },
    status: () => Promise.all(SERVER_NAMES.map(instance).map(statusOf)),
  };
}

function settingsFor(ports: Ports) {
  return {
    TALLYHOUSE_KAFKA_BROKERS: kafkaBroker(ports),
    TALLYHOUSE_SCHEMA_REGISTRY_URL: registryUrl(ports),
    TALLYHOUSE_REDIS_URL: redisUrl(ports),
    TALLYHOUSE_HBASE_URL: gatewayUrl(ports),
  };
}

async function statusOf(instance: Instance): Promise<ServerStatus> {
  const { name, server, home, ports } = instance;
  const pid = runningPid(home);
  const known = { name, pid, address: `${LOOPBACK}:${ports[server.ports[0]]}`, log: logFile(home) };
  if (pid === undefined) return { ...known, state: "stopped" };
  try {
    await server.check(instance);
    return { ...known, state: "ready" };
  } catch {
    return { ...known, state: "unready" };
  }
}
