import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Redis } from "ioredis";
import type { Ports } from "../port-names.ts";
import { CHECK_TIMEOUT_MS, LOOPBACK, type Server } from "../server.ts";

const SETTINGS_FILE = "redis.conf";
const KEEPS_DATA = [
  "dir data",
  "appendonly yes",
  'save ""',
  "maxmemory-policy noeviction",
  "repl-diskless-sync-delay 0",
];

export const redisUrl = (port: number): string => `redis://${LOOPBACK}:${port}`;

/** A data server, with any further lines of settings. */
export function redisServer(ports: Server["ports"], more: (ports: Ports) => string[] = () => []): Server {
  const server = redisProcess(ports, (all) => [...KEEPS_DATA, ...more(all)], []);
  // Refused for as long as Redis is loading its data.
  return { ...server, check: async (site) => void (await askRedis(site.ports[ports[0]], "DBSIZE")) };
}

export function redisProcess(names: Server["ports"], settings: (ports: Ports) => string[], flags: string[]): Server {
  return {
    ports: names,
    async prepare({ home, ports }, token) {
      await mkdir(join(home, "data"), { recursive: true });
      // Redis writes its role into the file, which a restart must not undo.
      const file = join(home, SETTINGS_FILE);
      if (!existsSync(file)) await writeFile(file, `${settings(ports).join("\n")}\n`);
      // It replaces its command line with the title.
      const title = ["--proc-title-template", `{title} {listen-addr} ${token}`];
      const args = [SETTINGS_FILE, ...flags, "--bind", LOOPBACK, "--port", String(ports[names[0]]), ...title];
      return { program: "redis-server", args };
    },
    check: async ({ ports }) => void (await askRedis(ports[names[0]], "PING")),
  };
}

/** One command, on a connection of its own. */
export async function askRedis(port: number, command: string, ...args: (string | number)[]): Promise<unknown> {
  const client = new Redis(redisUrl(port), {
    lazyConnect: true,
    enableReadyCheck: false,
    retryStrategy: () => null,
    connectTimeout: CHECK_TIMEOUT_MS,
    commandTimeout: CHECK_TIMEOUT_MS,
    disconnectTimeout: 0,
  });
  // The calls below reject as well; without a listener, ioredis would also print the error.
  client.on("error", () => {});
  try {
    await client.connect();
    return await client.call(command, ...args);
  } finally {
    client.disconnect();
  }
}
