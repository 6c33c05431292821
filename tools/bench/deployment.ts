import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Pool } from "undici";
import { type Installation, install } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { createApiKey } from "../../core/access/api-keys.ts";
import { MAX_ALLOWANCE } from "../../core/limits.ts";
import type { Latencies } from "./load.ts";
import { withStores } from "./open.ts";

export interface Server {
  url: string;
  port: number;
  pid: number;
}

/** A server with an edge and a processor, on the cores that it takes by default, and a client with an ordinary user's key. */
export interface Deployment {
  installation: Installation;
  edge: Server;
  key: string;
  /** Starts another built program, whose first line of output is JSON with its `url`. */
  start(program: string, ...args: string[]): Promise<Server>;
  serve(role: string): Promise<Server>;
  send<Reply>(method: "GET" | "PUT" | "POST" | "PATCH", path: string, body?: object | string): Promise<Reply>;
  /** `each` is how many things one call does. */
  report(what: string, measured: Latencies, each?: number, more?: string): void;
}

const EDGE_SETTINGS = {
  TALLYHOUSE_TRUSTED_PROXIES: "loopback",
  TALLYHOUSE_COUNTRY_HEADER: "x-country",
  TALLYHOUSE_LOG_LEVEL: "warn",
};

export function withDeployment(
  name: string,
  env: Environment,
  task: (deployment: Deployment) => Promise<void>,
  { startsProcessor } = { startsProcessor: true },
): Promise<void> {
  const stops: (() => Promise<unknown>)[] = [];

  async function start(program: string, ...args: string[]): Promise<Server> {
    const path = fileURLToPath(new URL(`../../dist/${program}.js`, import.meta.url));
    const child = spawn(process.execPath, [path, ...args], {
      env: { ...env, ...EDGE_SETTINGS },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const ended = once(child, "exit");
    stops.push(async () => child.kill() && ended);
    const failed = ended.then(() => Promise.reject(new Error(`${program} has ended.`)));
    const { url } = JSON.parse((await Promise.race([once(createInterface(child.stdout), "line"), failed]))[0]);
    return { url, port: Number(new URL(url).port), pid: child.pid as number };
  }
  const serve = (role: string): Promise<Server> => start("cli/main", "serve", "--json", "--port", "0", "--role", role);

  const report: Deployment["report"] = (what, { perSecond, p50, p99 }, each = 1, more = "") => {
    const rate = Math.round(perSecond * each).toLocaleString("en-US");
    console.log(
      `${name.padEnd(9)} ${what.padEnd(31)} ${rate.padStart(7)}/s  p50 ${p50.toFixed(1)} ms  p99 ${p99.toFixed(1)} ms${more}`,
    );
  };

  return withStores(env, async (foundation) => {
    const installation = await install(foundation);
    const { key } = await createApiKey(installation, { name: "bench", linksPerDay: MAX_ALLOWANCE });
    try {
      const edge = await serve(startsProcessor ? "api,processor" : "api");
      const pool = new Pool(edge.url);
      const send: Deployment["send"] = async (method, path, body) => {
        const reply = await pool.request({
          method,
          path,
          headers: { authorization: `Bearer ${key}` },
          body: typeof body === "string" ? body : JSON.stringify(body),
        });
        if (reply.statusCode >= 300) throw new Error(await reply.body.text());
        return JSON.parse(await reply.body.text());
      };
      await task({ installation, edge, key, start, serve, send, report });
    } finally {
      await Promise.all(stops.map((stop) => stop()));
    }
  });
}
