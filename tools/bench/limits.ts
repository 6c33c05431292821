import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { Agent, type Dispatcher, request } from "undici";
import type { Environment } from "../../app/settings/variables.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { pause, waitUntil } from "../../core/waiting.ts";
import { type Deployment, withDeployment } from "./deployment.ts";
import { secondsOf } from "./rounds.ts";

/** The heaviest inputs that are known, against a small heap. */

const SMALL_HEAP = "--max-old-space-size=256";
const built = (program: string): URL => new URL(`../../dist/${program}.js`, import.meta.url);
const text = (length: number): string => randomBytes(length / 2).toString("hex");
const list = <T>(length: number, make: (at: number) => T): T[] => Array.from({ length }, (_, at) => make(at));
const repeat = (times: number, atOnce: number, task: (at: number) => Promise<unknown>): Promise<unknown> =>
  sideBySide([...Array(times).keys()], atOnce, task);

export async function measureLimits(name: string, env: Environment): Promise<void> {
  const probe = join(env.TALLYHOUSE_DATA_DIR as string, "heap");
  const NODE_OPTIONS = `${SMALL_HEAP} --expose-gc --import=${built("tools/bench/heap-probe")}`;
  await withDeployment(name, { ...env, NODE_OPTIONS, HEAP_PROBE_FILE: probe }, (each) => sendInputs(name, each, probe));
  for (const command of [
    ["reconcile"],
    ["verify"],
    ["sql", "SELECT max(length(body)) FROM events"],
    ["erase", "reader"],
  ]) {
    const args = [SMALL_HEAP, fileURLToPath(built("cli/main")), ...command];
    const seconds = await secondsOf(() => promisify(execFile)(process.execPath, args, { env }));
    console.log(`${name.padEnd(9)} ${`then ${command[0]}`.padEnd(34)} ${seconds.toFixed(0)} s`);
  }
}

async function sendInputs(name: string, { edge, key, send }: Deployment, probe: string): Promise<void> {
  const dispatcher = new Agent();
  const statuses = new Set<number>();
  async function ask(path: string, options: Partial<Dispatcher.RequestOptions> = {}) {
    const headers = { authorization: `Bearer ${key}`, ...options.headers };
    const reply = await request(`${edge.url}${path}`, { ...options, headers, dispatcher });
    statuses.add(reply.statusCode);
    return reply.body;
  }
  const call = async (...args: Parameters<typeof ask>) => (await ask(...args)).arrayBuffer();
  const post = (path: string, body: unknown) =>
    call(path, { method: "POST", body: Buffer.isBuffer(body) ? body : JSON.stringify(body) });
  const brackets = Buffer.from("[".repeat(4_000_000) + "]".repeat(4_000_000));
  const objects = Buffer.from(`[${"{},".repeat(2_700_000)}{}]`);
  const filler = "x".repeat(160_000);

  const inputs: Record<string, () => Promise<unknown>> = {
    nothing: () => pause(3000),
    "10,000 agents of 160 KB": () =>
      repeat(10_000, 2, (at) => call("/x", { headers: { "user-agent": `${at} ${filler}` } })),
    "8 MB of brackets": () => repeat(10, 1, () => post("/v1/events", brackets)),
    "2.7M empty objects": () => repeat(10, 1, () => post("/v1/events", objects)),
    "a series of 9,999 days": () =>
      repeat(10, 1, () => call("/v1/counts/link:x/series?from=2000-01-01&to=2027-05-18&tz=Europe/Lisbon")),
    async "1,000 streams of one key"() {
      const open: { destroy(): unknown }[] = [];
      await repeat(1000, 2, async (at) =>
        open.push((await ask(`/v1/stream?subject=post:${at}`)).on("error", () => {})),
      );
      for (const stream of open) stream.destroy();
    },
    "20,000 links of 8,000 bytes": () =>
      repeat(20, 1, () =>
        post(
          "/v1/links",
          list(1000, () => ({ url: `https://a.example/${text(7982)}` })),
        ),
      ),
    "20,000 posts of 30 KB": () =>
      repeat(200, 1, (page) =>
        post(
          "/v1/events",
          list(100, (at) => ({
            type: "post",
            id: page * 100 + at,
            author: "writer",
            audience: ["reader"],
            body: text(30_000),
          })),
        ),
      ),
    "2,500 edits of one": () =>
      repeat(2500, 2, () => post("/v1/events", { type: "post.edit", id: 0, body: text(30_000) })),
  };

  await send("POST", "/v1/links", { url: "https://a.example/", alias: "x" });
  const redirects = new Worker(built("tools/bench/redirect-probe"), { workerData: `${edge.url}/x` });
  async function waitsSinceLast(): Promise<number[]> {
    redirects.postMessage("");
    return (await once(redirects, "message"))[0];
  }
  for (const [what, input] of Object.entries(inputs)) {
    statuses.clear();
    await waitsSinceLast();
    await input();
    const waits = await waitsSinceLast();
    await rm(probe, { force: true });
    process.kill(edge.pid, "SIGUSR2");
    const held = (): Promise<number> => readFile(probe, "utf8").then(Number, () => 0);
    await waitUntil(async () => (await held()) > 0, 10_000);
    const [p99, slowest] = [waits[Math.floor(waits.length * 0.99)], waits.at(-1)].map((ms) => ms?.toFixed(0));
    const figures = `redirect p99 ${p99} ms, slowest ${slowest} ms; then holds ${((await held()) / 1e6).toFixed(0)} MB`;
    console.log(`${name.padEnd(9)} ${what.padEnd(34)} ${figures}; answers ${[...statuses]}`);
  }
  await Promise.all([dispatcher.destroy(), redirects.terminate()]);
}
