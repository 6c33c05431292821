import type { Environment } from "../../app/settings/variables.ts";
import { MAX_LINKS_PER_REQUEST } from "../../core/limits.ts";
import { waitUntil } from "../../core/waiting.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { type Deployment, withDeployment } from "./deployment.ts";
import { timeCalls } from "./load.ts";
import { inRounds } from "./rounds.ts";

const CONNECTIONS = 64;
const EDITS = 20;

export interface LinkOptions {
  links: number;
  seconds: number;
  rounds: number;
}

const newLink = (index: number): object => ({ url: `https://shop.example/articles/${index}?utm_source=newsletter` });

/** Creations and edits. Every key must be new. */
export function measureLinks(name: string, env: Environment, { links, seconds, rounds }: LinkOptions): Promise<void> {
  return withDeployment(name, env, async (deployment) => {
    const { send } = deployment;
    const keys = await createInBulk(deployment, links);
    const made: string[] = [];
    const create = async () => made.push((await send<{ key: string }>("POST", "/v1/links", newLink(0))).key);
    async function round() {
      const endsAt = performance.now() + seconds * 1000;
      return { "links, one a call": await timeCalls(CONNECTIONS, () => performance.now() < endsAt, create) };
    }
    await round();
    await inRounds({ mode: name, shape: "", rounds }, {}, round);
    await checkLinks(deployment, made);
    const slowest = await slowestEdit(deployment, keys[0] as string);
    console.log(`${name.padEnd(9)} the slowest of ${EDITS} edits reached another edge in ${slowest.toFixed(0)} ms`);
  });
}

async function checkLinks({ installation }: Deployment, keys: string[]): Promise<void> {
  const stored = await new LinkResolver(installation).readStored(keys);
  if (stored.size !== keys.length)
    throw new Error(`${keys.length} links were answered for, and ${stored.size} are stored.`);
}

export async function createInBulk({ send, report }: Deployment, count: number): Promise<string[]> {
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
