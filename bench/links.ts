import { fileURLToPath } from "node:url";
import { Pool } from "undici";
import { catchUp } from "../cli/catch-up.ts";
import { install } from "../cli/installation.ts";
import type { Environment } from "../cli/variables.ts";
import { createApiKey } from "../core/api-keys.ts";
import { MAX_LINKS_PER_REQUEST } from "../core/limits.ts";
import { waitUntil } from "../core/waiting.ts";
import { linkSubject } from "../schemas/link.ts";
import { checkCounts } from "./check-counts.ts";
import { type Latencies, type Load, runLoad, summarize } from "./load.ts";
import { withStores } from "./open.ts";
import { type ServerProcess, startServer } from "./server-process.ts";
import { countsIn, type Expected, randomTraffic } from "./traffic.ts";

const built = (path: string): string => fileURLToPath(new URL(`../dist/${path}.js`, import.meta.url));

const CONNECTIONS = 64;
const DISTINCT_VISITS = 200_000;
const EDITS = 20;
const WARM_UP_SECONDS = 5;

export interface LinkOptions {
  links: number;
  seconds: number;
  rate: number;
}

type Send = (body: object, method?: "POST" | "PATCH", path?: string) => Promise<{ items?: { key: string }[] }>;

/** An edge and a processor, each a process, with the load coming from this one. Every redirect must end up counted. */
export async function measureLinks(name: string, env: Environment, options: LinkOptions): Promise<void> {
  const report = (what: string, { perSecond, p50, p99 }: Latencies, more = ""): void => {
    const rate = Math.round(perSecond).toLocaleString("en-US").padStart(7);
    console.log(
      `${name.padEnd(9)} ${what.padEnd(22)} ${rate}/s  p50 ${p50.toFixed(1)} ms  p99 ${p99.toFixed(1)} ms${more}`,
    );
  };
  await withStores(env, async (foundation) => {
    const installation = await install(foundation);
    const { key } = await createApiKey(installation, { name: "bench", linksPerDay: 1e9 });
    const servers: ServerProcess[] = [];
    const start = async (...args: string[]): Promise<ServerProcess> => {
      const settings = { TALLYHOUSE_TRUSTED_PROXIES: "loopback", TALLYHOUSE_COUNTRY_HEADER: "x-country" };
      servers.push(await startServer(args, { ...env, ...settings }));
      return servers.at(-1) as ServerProcess;
    };
    const serve = (role: string) => start(built("cli/main"), "serve", "--json", "--port", "0", "--role", role);
    try {
      await serve("processor");
      const edge = await serve("api");
      const create = sender(edge.url, key);
      const { keys, latencies } = await createInBulk(create, options.links);
      report("links, 1,000 a call", { ...latencies, perSecond: latencies.perSecond * MAX_LINKS_PER_REQUEST });
      report("links, one a call", await createSingly(create, options.seconds));

      const { next, expected } = visits(keys);
      const load = (port: number, more: Partial<Load> = {}): Promise<Latencies> =>
        runLoad({ port, connections: CONNECTIONS, seconds: options.seconds, next, ...more });
      report("bare 302s", await load((await start(built("bench/bare-redirect"))).port));
      expected.clear();
      await load(edge.port, { seconds: WARM_UP_SECONDS });
      await catchUp(installation);
      for (const rate of [undefined, options.rate]) {
        const measured = await load(edge.port, rate ? { rate, connections: 4 * CONNECTIONS } : {});
        const endedAt = performance.now();
        await catchUp(installation);
        const lag = `  counted ${((performance.now() - endedAt) / 1000).toFixed(1)} s after the last`;
        report(rate ? `redirects at ${rate}/s` : "redirects", measured, lag);
      }
      await checkCounts(installation, expected);
      const slowest = await slowestEdit(create, (await serve("api")).url, keys[0] as string);
      console.log(`${name.padEnd(9)} the slowest of ${EDITS} edits reached another edge in ${slowest.toFixed(0)} ms`);
    } finally {
      await Promise.all(servers.map((server) => server.stop()));
    }
  });
}

function sender(url: string, key: string): Send {
  const pool = new Pool(url);
  return async (body, method = "POST", path = "") => {
    const headers = { authorization: `Bearer ${key}` };
    const reply = await pool.request({ method, path: `/v1/links${path}`, headers, body: JSON.stringify(body) });
    if (reply.statusCode >= 300) throw new Error(await reply.body.text());
    return (await reply.body.json()) as Awaited<ReturnType<Send>>;
  };
}

const newLink = (index: number): object => ({ url: `https://shop.example/articles/${index}?utm_source=newsletter` });

/** Calls one after another from each client, for as long as `goOn` says. */
async function timeCalls(clients: number, goOn: () => boolean, call: () => Promise<unknown>): Promise<Latencies> {
  const latencies: number[] = [];
  const startedAt = performance.now();
  const client = async (): Promise<void> => {
    while (goOn()) {
      const sentAt = performance.now();
      await call();
      latencies.push(performance.now() - sentAt);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return summarize(latencies, (performance.now() - startedAt) / 1000);
}

async function createInBulk(create: Send, count: number): Promise<{ keys: string[]; latencies: Latencies }> {
  const keys: string[] = [];
  let asked = 0;
  const call = async (): Promise<void> => {
    const { items = [] } = await create(Array.from({ length: MAX_LINKS_PER_REQUEST }, () => newLink(asked++)));
    keys.push(...items.map(({ key }) => key));
  };
  const latencies = await timeCalls(2, () => asked < count, call);
  const distinct = new Set(keys).size;
  if (distinct !== asked) throw new Error(`${asked} links got ${distinct} different keys.`);
  return { keys, latencies };
}

function createSingly(create: Send, seconds: number): Promise<Latencies> {
  const endsAt = performance.now() + seconds * 1000;
  return timeCalls(
    CONNECTIONS,
    () => performance.now() < endsAt,
    () => create(newLink(0)),
  );
}

async function slowestEdit(send: Send, otherEdge: string, key: string): Promise<number> {
  const target = async () =>
    (await fetch(`${otherEdge}/${key}`, { method: "HEAD", redirect: "manual" })).headers.get("location");
  let slowest = 0;
  await target();
  for (let edit = 0; edit < EDITS; edit++) {
    const url = `https://edited.example/${edit}`;
    await send({ url }, "PATCH", `/${key}`);
    const answeredAt = performance.now();
    if (!(await waitUntil(async () => (await target()) === url, 10_000))) throw new Error("An edit was lost.");
    slowest = Math.max(slowest, performance.now() - answeredAt);
  }
  return slowest;
}

/** Requests that are built ahead and sent in a cycle, and a running tally of what has been sent. */
function visits(keys: string[]): { next: () => Buffer; expected: Expected } {
  const { rank, visit, random } = randomTraffic();
  const made = Array.from({ length: DISTINCT_VISITS }, () => {
    const key = keys[rank(keys.length)] as string;
    const { isBot, userAgent, referrer, country } = visit();
    const address = `10.${Array.from({ length: 3 }, () => Math.floor(random() * 256)).join(".")}`;
    const headers = [`User-Agent: ${userAgent}`, `X-Country: ${country}`, `X-Forwarded-For: ${address}`];
    if (referrer) headers.push(`Referer: ${referrer}`);
    const request = Buffer.from(`GET /${key} HTTP/1.1\r\nHost: bench\r\n${headers.join("\r\n")}\r\n\r\n`);
    return { subject: linkSubject(key), isBot, request };
  });
  const expected: Expected = new Map();
  let sent = 0;
  function next(): Buffer {
    const { subject, isBot, request } = made[sent++ % made.length] as (typeof made)[number];
    countsIn(expected, subject)[isBot ? "bots" : "clicks"]++;
    return request;
  }
  return { next, expected };
}
