import { catchUp } from "../cli/catch-up.ts";
import type { Environment } from "../cli/variables.ts";
import { MAX_LINKS_PER_REQUEST } from "../core/limits.ts";
import { waitUntil } from "../core/waiting.ts";
import { linkSubject } from "../schemas/link.ts";
import { checkCounts } from "./check-counts.ts";
import { type Deployment, withDeployment } from "./deployment.ts";
import { type Latencies, type Load, runLoad, timeCalls } from "./load.ts";
import { countsIn, type Expected, randomTraffic } from "./traffic.ts";

const CONNECTIONS = 64;
const DISTINCT_VISITS = 200_000;
const EDITS = 20;

export interface LinkOptions {
  links: number;
  seconds: number;
  rate: number;
}

const newLink = (index: number): object => ({ url: `https://shop.example/articles/${index}?utm_source=newsletter` });

/** Creations and redirects. Every key must be new, and every redirect must end up counted. */
export function measureLinks(name: string, env: Environment, { links, seconds, rate }: LinkOptions): Promise<void> {
  return withDeployment(name, env, async (deployment) => {
    const { installation, edge, start, send, report } = deployment;
    const keys = await createInBulk(deployment, links);
    const endsAt = performance.now() + seconds * 1000;
    report(
      "links, one a call",
      await timeCalls(
        CONNECTIONS,
        () => performance.now() < endsAt,
        () => send("POST", "/v1/links", newLink(0)),
      ),
    );

    const { next, expected } = visits(keys);
    const load = (more: Partial<Load>): Promise<Latencies> =>
      runLoad({ port: edge.port, connections: CONNECTIONS, seconds, status: 302, next, ...more });
    report("bare 302s", await load({ port: (await start("bench/bare-redirect")).port }));
    expected.clear();
    const redirects = async (what: string, terms: Partial<Load> = {}): Promise<void> => {
      const measured = await load(terms);
      const endedAt = performance.now();
      await catchUp(installation);
      report(what, measured, 1, `  counted ${((performance.now() - endedAt) / 1000).toFixed(1)} s after the last`);
    };
    await redirects("redirects, new edge");
    // Until the edge has every link of the cycle in memory.
    for (let warmed = 0; warmed < DISTINCT_VISITS; ) warmed += (await load({ seconds: 5 })).perSecond * 5;
    await redirects("redirects");
    await redirects(`redirects at ${rate}/s`, { rate, connections: 4 * CONNECTIONS });
    await checkCounts(installation, expected);
    const slowest = await slowestEdit(deployment, keys[0] as string);
    console.log(`${name.padEnd(9)} the slowest of ${EDITS} edits reached another edge in ${slowest.toFixed(0)} ms`);
  });
}

async function createInBulk({ send, report }: Deployment, count: number): Promise<string[]> {
  const keys: string[] = [];
  let asked = 0;
  const call = async (): Promise<void> => {
    const batch = Array.from({ length: MAX_LINKS_PER_REQUEST }, () => newLink(asked++));
    keys.push(...(await send<{ items: { key: string }[] }>("POST", "/v1/links", batch)).items.map(({ key }) => key));
  };
  const measured = await timeCalls(2, () => asked < count, call);
  const distinct = new Set(keys).size;
  if (distinct !== asked) throw new Error(`${asked} links got ${distinct} different keys.`);
  report(
    "links, 1,000 a call",
    measured,
    MAX_LINKS_PER_REQUEST,
    `  ${distinct.toLocaleString("en-US")} different keys`,
  );
  return keys;
}

async function slowestEdit({ send, serve }: Deployment, key: string): Promise<number> {
  const otherEdge = (await serve("api")).url;
  const target = async () =>
    (await fetch(`${otherEdge}/${key}`, { method: "HEAD", redirect: "manual" })).headers.get("location");
  let slowest = 0;
  await target();
  for (let edit = 0; edit < EDITS; edit++) {
    const url = `https://edited.example/${edit}`;
    await send("PATCH", `/v1/links/${key}`, { url });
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
