import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { DAY_MS } from "../../core/limits.ts";
import { pause } from "../../core/waiting.ts";
import { Tallyhouse, type TrackedEvent } from "../../producers/client/client.ts";
import { randomTraffic } from "../bench/traffic.ts";

const ALIASES = ["launch", "pricing", "changelog", "webinar", "careers", "guide", "survey", "podcast"];
const PAST = { events: 10_000, ms: 30 * DAY_MS };
const LIVE = { mostEvents: 20, everyMs: 250 };
const LIKE_SHARE = 0.1;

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
      const common = { subject: `link:${ALIASES[rank(ALIASES.length)]}`, time: new Date(Date.now() - agoMs) };
      const isLike = random() < LIKE_SHARE;
      return isLike ? { ...common, type: "like", actor: `u${rank(1e6)}` } : { ...common, type: "click", ...visit() };
    };
    const send = (length: number, withinMs: number) =>
      client.send(
        Array.from({ length }, () => event(random() * withinMs)),
        { signal },
      );

    await client.links.createMany(
      ALIASES.map((alias) => ({ alias, url: `https://example.com/${alias}` })),
      { signal },
    );
    await send(PAST.events, PAST.ms);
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
