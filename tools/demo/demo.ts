import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { wholeNumber } from "../../cli/option-parsers.ts";
import { table } from "../../cli/output.ts";
import type { Counts } from "../../serving/counts/counts.ts";
import { writeTraffic } from "../bench/traffic.ts";
import { DEMO_SUM, showDashboard } from "./demo-dashboard.ts";

/** Sends made-up traffic through an embedded installation in a temporary folder, and shows the numbers agreeing. */

const EVENTS = 50_000;
const SUBJECTS = 1000;
const SHOWN = 5;
/** With no terminal there may be nobody to press Ctrl-C. */
const UNATTENDED_SECONDS = 60;
const MAX_SECONDS = 86_400;

const { values } = parseArgs({ options: { seconds: { type: "string" } } });
const usualSeconds = process.stdin.isTTY ? MAX_SECONDS : UNATTENDED_SECONDS;
const seconds = values.seconds === undefined ? usualSeconds : wholeNumber(1, MAX_SECONDS)(values.seconds);
const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort());

const dir = mkdtempSync(join(tmpdir(), "tallyhouse-demo-"));

function tallyhouse(installation: string, ...args: string[]): string {
  const env = { TALLYHOUSE_DATA_DIR: join(dir, installation) };
  return execFileSync(process.execPath, ["dist/cli/main.js", ...args], { env, encoding: "utf8" });
}

function step(installation: string, ...args: string[]): void {
  console.log(`\n$ tallyhouse ${args.join(" ").replaceAll(`${dir}/`, "")}`);
  console.log(tallyhouse(installation, ...args).trimEnd());
}

function served(installation: string, subjects: string[]): string[] {
  const { items }: { items: Counts[] } = JSON.parse(tallyhouse(installation, "count", "--json", ...subjects));
  return items.map(({ counts }) => `${counts.click?.total} / ${counts.like?.total}`);
}

try {
  const file = join(dir, "events.ndjson");
  const { expected } = await writeTraffic(file, {
    events: EVENTS,
    subjects: SUBJECTS,
    endsAt: Date.now(),
    hasLikes: true,
  });
  const ranked = [...expected].sort(([, a], [, b]) => b.clicks - a.clicks);
  const subjects = ranked.map(([subject]) => subject);
  const sent = ranked.map(([, { clicks, likers }]) => `${clicks} / ${likers.size}`);

  step("first", "ingest", file);
  step("first", "ingest", file);
  step("first", "count", ...subjects.slice(0, 2));
  const live = served("first", subjects);
  step("first", "reconcile");
  step("first", "analytics", "--device", "mobile", "--group-by", "country", "--limit", "3");
  const reconciled = served("first", subjects);
  step("second", "replay", "--from", join(dir, "first", "archive"));
  const replayed = served("second", subjects);

  const rows = subjects.map((subject, index) => [
    subject,
    sent[index],
    live[index],
    reconciled[index],
    replayed[index],
  ]);
  const wrong = rows.filter(([, ...figures]) => new Set(figures).size > 1);
  console.log(
    `\n${table(["clicks / likes", "sent", "live", "reconciled", "replayed"], [...wrong, ...rows].slice(0, SHOWN))}`,
  );
  console.log(`\n${rows.length - wrong.length} of ${rows.length} subjects agree at every stage.`);
  process.exitCode = wrong.length > 0 ? 1 : 0;

  console.log(seconds === MAX_SECONDS ? "\nCtrl-C stops the demo." : `\nThe demo stops in ${seconds} seconds.`);
  setTimeout(() => stop.abort(), seconds * 1000).unref();
  tallyhouse("shown", "metrics", "declare", DEMO_SUM, "--kind", "sum");
  await showDashboard({ TALLYHOUSE_DATA_DIR: join(dir, "shown") }, stop.signal);
} catch (error) {
  // Ctrl-C also reaches the command that is running.
  if ((error as { signal?: string }).signal !== "SIGINT") throw error;
} finally {
  rmSync(dir, { recursive: true, force: true });
}
