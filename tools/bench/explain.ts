import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Environment } from "../../app/settings/variables.ts";
import { median } from "./rounds.ts";
import { runStage } from "./stages.ts";
import type { TrafficFile } from "./traffic.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const RANKS = [1, 10, 100, 10_000];
const ROUNDS = 3;

/** Times the whole command, its start included, for subjects from the busiest down, over an archive of all the events. */
export async function measureExplain(name: string, env: Environment, { file, expected }: TrafficFile): Promise<void> {
  await runStage(env, "ingest -", file);
  await runStage(env, "live");
  await runStage(env, "archive");
  const busiestFirst = [...expected].sort(([, a], [, b]) => b.clicks - a.clicks);
  for (const rank of RANKS.filter((each) => each <= expected.size)) {
    const [subject, { clicks, likers }] = busiestFirst[rank - 1] as (typeof busiestFirst)[number];
    const seconds: number[] = [];
    while (seconds.length < ROUNDS) {
      const startedAt = performance.now();
      const { stdout } = await promisify(execFile)(process.execPath, [CLI, "explain", subject, "--json"], { env });
      seconds.push((performance.now() - startedAt) / 1000);
      const { matches, metrics } = JSON.parse(stdout);
      if (!matches || metrics.click.total !== clicks || metrics.like.total !== likers.size) {
        throw new Error(`${subject} has ${clicks} clicks and ${likers.size} likes, and explain gave ${stdout}`);
      }
    }
    console.log(`${name.padEnd(9)} explain, rank ${rank}, ${clicks} clicks: ${median(seconds).toFixed(2)} s`);
  }
}
