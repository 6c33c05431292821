import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Redis } from "ioredis";
import type { Ports } from "../ports.ts";
import { CHECK_TIMEOUT_MS, LOOPBACK, type Server } from "../server.ts";

export const redisUrl = (ports: Ports): string => `redis://${LOOPBACK}:${ports.redis}`;

export const redis: Server = {
  ports: ["redis"],

  async prepare({ home, ports }, token) {
    await mkdir(join(home, "data"), { recursive: true });
    const settings = {
      bind: LOOPBACK,
      port: String(ports.redis),
      dir: "data",
      appendonly: "yes",
      save: "",
      "maxmemory-policy": "noeviction",
      // Redis replaces its command line with this.
      "proc-title-template": `{title} {listen-addr} ${token}`,
    };
    return { program: "redis-server", args: Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]) };
  },

  async check({ ports }) {
    const client = new Redis(redisUrl(ports), {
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
      // Refused for as long as Redis is loading its data.
      await client.dbsize();
    } finally {
      client.disconnect();
    }
  },
};
