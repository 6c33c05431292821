import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { catchUp } from "../../../app/catch-up.ts";
import { MAX_VISITS } from "../../../core/limits.ts";
import { waitUntil } from "../../../core/waiting.ts";
import { DEFAULT_WORKSPACE } from "../../../schemas/access/workspace-names.ts";
import { createWebhook, orderWebhook, requireWebhook } from "../../../serving/webhooks/manage-webhooks.ts";
import { checkCounts } from "../check-counts.ts";
import { type Deployment, withDeployment } from "../deployment.ts";
import { type Latencies, runLoad, timeCalls } from "../load.ts";
import { type Bench, inRounds, secondsOf } from "../rounds.ts";
import { visits } from "../visits.ts";

const CONNECTIONS = 50;
const DELIVERIES = 20_000;
const PERSON = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
const TARGET = "https://shop.example/articles/1";

/** Every visitor is tried against all ten, and takes the last. */
const RULES = [
  ...["AQ", "BV", "HM"].map((country) => ({ country: [country, "TF"], device: ["mobile"] })),
  ...["Roku", "Tizen", "WebOS"].map((os) => ({ os: [os] })),
  ...["eo", "la", "kl"].map((language) => ({ language: [language, "de-LI"] })),
  { language: ["en"] },
].map((when) => ({ when, url: TARGET }));

const LINKS = {
  plain: {},
  rules: { rules: RULES },
  split: { split: [1, 1].map((weight) => ({ url: TARGET, weight })) },
  limited: { maxVisits: MAX_VISITS },
  locked: { password: "open sesame" },
};
const PLAIN = "a plain link";
const PAIRS = {
  "ten rules": [PLAIN],
  "a split": [PLAIN],
  "plain, beside wrong passwords": [PLAIN],
  "plain, with a dead webhook": [PLAIN],
};

/** Redirects of one link with each feature beside one with none, and the rate of a webhook's deliveries. */
export function measureLinkFeatures(bench: Bench): Promise<void> {
  const env = { ...bench.installation(), TALLYHOUSE_WEBHOOK_ALLOW: "loopback" };
  return withDeployment(bench.mode, env, async (deployment) => {
    const { installation, edge, send } = deployment;
    const { seconds } = bench;
    await send(
      "POST",
      "/v1/links",
      Object.entries(LINKS).map(([alias, settings]) => ({ alias, url: TARGET, ...settings })),
    );
    const traffic = (key: string) => visits([key], { more: ["Accept-Language: en-GB,en;q=0.9"] });
    const [plain, rules, split] = [traffic("plain"), traffic("rules"), traffic("split")];
    const limited = Buffer.from(`GET /limited HTTP/1.1\r\nHost: bench\r\nUser-Agent: ${PERSON}\r\n\r\n`);
    async function load({ next }: { next(): Buffer }): Promise<Latencies> {
      const measured = await runLoad({ port: edge.port, connections: CONNECTIONS, seconds, status: 302, next });
      return {
        ...measured,
        perSecond: (measured.perSecond * seconds) / (seconds + (await secondsOf(() => catchUp(installation)))),
      };
    }
    const shown = { ...bench, shape: "hot-key" };
    await load(rules);
    await inRounds(shown, PAIRS, async () => ({
      [PLAIN]: await load(plain),
      "ten rules": await load(rules),
      "a split": await load(split),
    }));
    await inRounds(shown, PAIRS, async () => ({
      [PLAIN]: await load(plain),
      "a limit on visits": await load({ next: () => limited }),
      "plain, beside wrong passwords": await whileGuessing(deployment, () => load(plain)),
    }));
    await inRounds(shown, {}, async () => ({ deliveries: await deliveries(deployment) }));
    const alone = await load(plain);
    await withWebhook(
      deployment,
      () => {},
      () => inRounds(shown, PAIRS, async () => ({ [PLAIN]: alone, "plain, with a dead webhook": await load(plain) })),
    );
    for (const { expected } of [plain, rules, split]) await checkCounts(installation, expected);
  });
}

/** Each guess comes from another network, so none is refused before it is hashed. */
async function whileGuessing<T>({ edge }: Deployment, task: () => Promise<T>): Promise<T> {
  let isOver = false;
  async function guess(): Promise<void> {
    const headers = { "x-forwarded-for": `10.${[...randomBytes(3)].join(".")}` };
    const reply = await fetch(`${edge.url}/locked`, { method: "POST", headers, body: `password=${Math.random()}` });
    if (reply.status !== 401) throw new Error(await reply.text());
    await reply.text();
  }
  const ended = task().finally(() => {
    isOver = true;
  });
  return (await Promise.all([ended, timeCalls(8, () => !isOver, guess)]))[0];
}

/** From the first click that is sent to the last that has arrived. */
async function deliveries(deployment: Deployment): Promise<{ perSecond: number }> {
  const ids = new Set<unknown>();
  const take: RequestListener = (request, response) => {
    ids.add(request.headers["webhook-id"]);
    request.resume().on("end", () => response.end());
  };
  const clicks = Array(DELIVERIES / 10).fill({ type: "click", subject: "link:hooked" });
  const seconds = await withWebhook(deployment, take, () =>
    secondsOf(async () => {
      for (let sent = 0; sent < DELIVERIES; sent += clicks.length) await deployment.send("POST", "/v1/events", clicks);
      await waitUntil(() => ids.size >= DELIVERIES, 300_000);
    }),
  );
  if (ids.size !== DELIVERIES) throw new Error(`${DELIVERIES} clicks gave ${ids.size} deliveries.`);
  return { perSecond: DELIVERIES / seconds };
}

async function withWebhook<T>(
  { installation }: Deployment,
  receive: RequestListener,
  task: () => Promise<T>,
): Promise<T> {
  const receiver = createServer(receive).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
  const { id } = await createWebhook(
    installation,
    DEFAULT_WORKSPACE,
    { url, events: ["link.clicked"] },
    randomBytes(32),
  );
  try {
    return await task();
  } finally {
    await orderWebhook(installation, await requireWebhook(installation, DEFAULT_WORKSPACE, id), "delete");
    receiver.close().closeAllConnections();
  }
}
