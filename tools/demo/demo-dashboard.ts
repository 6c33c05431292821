import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { DAY_MS } from "../../core/limits.ts";
import { pause } from "../../core/waiting.ts";
import { Tallyhouse, type TrackedEvent } from "../../producers/client/client.ts";
import { randomTraffic } from "../bench/traffic.ts";

const LINKS = [
  { alias: "launch", title: "Version 2 is here", tags: ["mail", "product"] },
  { alias: "pricing", title: "Plans and prices", tags: ["ads"] },
  { alias: "changelog", title: "What is new", tags: ["product"] },
  { alias: "webinar", title: "Counting without doubt", tags: ["mail", "events"] },
  { alias: "careers", title: "Work with us", tags: [] },
  { alias: "guide", title: "The getting-started guide", tags: ["docs"] },
  { alias: "survey", title: "Two minutes of your time", tags: ["mail"] },
  { alias: "podcast", title: "Episode 12", tags: ["social"] },
];
const CAMPAIGNS = [
  {},
  { utm_campaign: "spring-launch", utm_source: "newsletter", utm_medium: "email" },
  { utm_campaign: "always-on", utm_source: "search", utm_medium: "cpc" },
  { utm_campaign: "community", utm_source: "forum", utm_medium: "social" },
  { utm_campaign: "win-back", utm_source: "newsletter", utm_medium: "email" },
];
const PRICES = { starter: 900, team: 4900, business: 19_900 };
/** Two months, so that one has another before it. More of them are recent. */
const PAST = { requests: 6, events: 10_000, ms: 60 * DAY_MS, growth: 1.1 };
const LIVE = { mostEvents: 20, everyMs: 250 };
const SHARES = { like: 0.1, revenue: 0.02 };

/** The sum that the traffic has. */
export const DEMO_SUM = "revenue";

/** Serves the installation, and sends it made-up traffic until the signal aborts. */
export async function showDashboard(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
  const args = ["dist/cli/main.js", "serve", "--port", "0", "--json"];
  const server = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(server, "close");
  try {
    const failed = ended.then(() => Promise.reject(new Error("The server stopped before it listened.")));
    const [line] = await Promise.race([once(createInterface(server.stdout), "line"), failed]);
    const { url, key }: { url: string; key: string } = JSON.parse(line);
    const client = new Tallyhouse({ url, key });
    const { random, rank, visit } = randomTraffic();
    const event = (agoMs: number): TrackedEvent => {
      const common = { subject: `link:${LINKS[rank(LINKS.length)]?.alias}`, time: new Date(Date.now() - agoMs) };
      const seen = { ...common, ...visit(), properties: CAMPAIGNS[rank(CAMPAIGNS.length)] };
      const [draw, actor] = [random(), `u${rank(1e6)}`];
      if (draw < SHARES.like) return { ...common, type: "like", actor };
      if (draw >= SHARES.like + SHARES.revenue) return { ...seen, type: "click" };
      const [plan, amount] = Object.entries(PRICES)[rank(3)] as [string, number];
      return { ...seen, type: DEMO_SUM, actor, amount, properties: { ...seen.properties, plan } };
    };
    const send = (length: number, withinMs: number) =>
      client.send(
        Array.from({ length }, () => event(random() ** PAST.growth * withinMs)),
        { signal },
      );

    await client.links.createMany(
      LINKS.map((link) => ({ ...link, url: `https://example.com/${link.alias}` })),
      { signal },
    );
    for (let sent = 0; sent < PAST.requests; sent++) await send(PAST.events, PAST.ms);
    console.log(`\nThe dashboard is at ${url}/dashboard/\nSign in with ${key}`);
    while (!signal.aborted) {
      await send(Math.ceil(random() * LIVE.mostEvents), 0);
      await pause(LIVE.everyMs, signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    server.kill();
    await ended;
  }
}
