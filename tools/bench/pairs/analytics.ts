import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { Client } from "undici";
import { type Installation, install } from "../../../app/installation.ts";
import { literal } from "../../../batch/sql/sql-text.ts";
import { createApiKey } from "../../../core/access/api-keys.ts";
import { DAY_MS } from "../../../core/limits.ts";
import type { Analysis } from "../../../core/ports/analytics.ts";
import { pause } from "../../../core/waiting.ts";
import { addOlderMonths, fillMonth, fillTail, MONTH_DAYS, SMALL, TAG } from "../analytics-traffic.ts";
import { type Deployment, withDeployment } from "../deployment.ts";
import { summarize } from "../load.ts";
import { withStores } from "../open.ts";
import { peakMb } from "../peak-memory.ts";
import { type Bench, secondsOf } from "../rounds.ts";
import { archiveOf } from "../stages.ts";

const TIMES_ASKED = 20;
const OLDER_MONTHS = 9;
const WRITES_A_SECOND = 10;
const CLICKS_A_WRITE = 100;

/** Each as a request, and in plain SQL over the views `changes` and `links`. */
const QUERIES = {
  "by day, with two filters": {
    query: "groupBy=day&country=US&device=mobile",
    sql: "SELECT day, sum(amount) AS n FROM changes WHERE country = 'US' AND device = 'mobile' GROUP BY ALL",
  },
  "by country, for a tag": {
    query: `groupBy=country&tag=${TAG}`,
    sql: `SELECT country, sum(amount) AS n FROM changes SEMI JOIN (FROM links WHERE '${TAG}' IN tags) USING (workspace, subject) GROUP BY ALL`,
  },
  "top subjects": {
    query: "groupBy=subject",
    sql: "SELECT subject, sum(amount) AS n FROM changes GROUP BY ALL ORDER BY n DESC LIMIT 100",
  },
  "by campaign": {
    query: "groupBy=p.utm_campaign",
    sql: "SELECT properties['utm_campaign'], sum(amount) AS n FROM changes GROUP BY ALL",
  },
  "distinct actors": { query: "measure=actors", sql: "SELECT count(DISTINCT actor) AS n FROM changes" },
};

type Ask = (workspace: string, query: string) => Promise<Analysis>;

/** `events` over 30 days are in the tables, and a tenth as many in the tail. One workspace has 1% of them. */
export async function measureAnalytics(bench: Bench): Promise<void> {
  const env = bench.installation();
  const month = await withStores(env, async (foundation) => fillMonth(await install(foundation), bench));
  await withDeployment(bench.mode, env, async (deployment) => {
    const { installation } = deployment;
    const report = (text: string): void => console.log(`${bench.mode.padEnd(9)} analytics, ${text}`);
    const tail = await fillTail(installation, bench);
    const server = await deployment.serve("analytics");
    const ask = await askerOf(installation, server.url);
    const loading = await secondsOf(() => firstWholeAnswer(ask));
    report(`the first whole answer, with the tail's load: ${loading.toFixed(1)} s`);
    for (const workspace of ["default", SMALL]) {
      const [{ total }, sent] = [await ask(workspace, ""), (month.get(workspace) ?? 0) + (tail.get(workspace) ?? 0)];
      if (total !== sent) throw new Error(`${workspace} has ${sent} clicks, and analytics gave ${total}.`);
      if ((await ask(workspace, `tag=${TAG}`)).total === 0) throw new Error(`${workspace} has no clicks for its tag.`);
    }

    await withPlainDuckdb(archiveOf(env), async (plain) => {
      for (const [name, { query, sql }] of Object.entries(QUERIES)) {
        const [ours, theirs, small] = await p95InTurns([
          () => ask("default", query),
          () => plain.runAndReadAll(sql),
          () => ask(SMALL, query),
        ]);
        const ms = (value = 0): string => `${value.toFixed(0)} ms`;
        const ratio = (a = 0, b = 0): string => (a / b).toFixed(2);
        report(
          `${name}: p95 ${ms(ours)}, ${ratio(ours, theirs)}× plain DuckDB's ${ms(theirs)}; ` +
            `the small workspace ${ms(small)}, ${ratio(ours, small)} times faster`,
        );
      }
    });
    report(`acknowledged to seen: p99 ${(await visibility(deployment, ask, bench)).toFixed(0)} ms`);
    report(`the role's peak memory: ${peakMb(server.pid).toFixed(0)} MB`);
    process.kill(server.pid);
    report(await redirects(deployment, bench));
    report(await withOlderMonths(deployment, month.get("default") ?? 0));
  });
}

/** A new server is asked each query over all the months. */
async function withOlderMonths({ installation, serve }: Deployment, clicksAMonth: number): Promise<string> {
  await addOlderMonths(installation, OLDER_MONTHS);
  const server = await serve("analytics");
  const ask = await askerOf(installation, server.url, 1 + OLDER_MONTHS);
  const { total } = await firstWholeAnswer(ask);
  const recent = await (await askerOf(installation, server.url))("default", "");
  if (total - recent.total !== OLDER_MONTHS * clicksAMonth) throw new Error(`All months gave ${total} clicks.`);
  const times: number[] = [];
  for (const { query } of Object.values(QUERIES)) times.push(await secondsOf(() => ask("default", query)));
  const seconds = times.map((time) => time.toFixed(1)).join(", ");
  return `${1 + OLDER_MONTHS} times the history: ${seconds} s, and a peak of ${peakMb(server.pid).toFixed(0)} MB`;
}

async function firstWholeAnswer(ask: Ask): Promise<Analysis> {
  for (;;) {
    const answer = await ask("default", "").catch((error) => {
      if (!String(error).includes("catching-up")) throw error;
    });
    if (answer && !answer.partial) return answer;
  }
}

async function askerOf(installation: Installation, url: string, months = 1): Promise<Ask> {
  const { key } = await createApiKey(installation, { name: "operator", scopes: ["admin"] });
  const client = new Client(url);
  const from = new Date(Date.now() - months * MONTH_DAYS * DAY_MS).toISOString();
  return async (workspace, query) => {
    const headers = { authorization: `Bearer ${key}`, "tallyhouse-workspace": workspace };
    const { statusCode, body } = await client.request({
      method: "GET",
      path: `/v1/analytics?from=${from}&${query}`,
      headers,
    });
    if (statusCode !== 200) throw new Error(await body.text());
    return (await body.json()) as Analysis;
  };
}

/** It has all the memory that it wants, checks no file, and has no tail. */
async function withPlainDuckdb(archive: string, task: (connection: DuckDBConnection) => Promise<void>): Promise<void> {
  const instance = await DuckDBInstance.create(":memory:");
  const connection = await instance.connect();
  await connection.run(`
    CREATE VIEW changes AS FROM read_parquet(${literal(`${archive}/tables/changes/*/*.parquet`)}) WHERE workspace = 'default' AND metric = 'click';
    CREATE VIEW links AS FROM read_parquet(${literal(`${archive}/tables/links/*.parquet`)})`);
  await task(connection).finally(() => instance.closeSync());
}

/** After one turn that is not counted. */
async function p95InTurns(tasks: (() => Promise<unknown>)[]): Promise<number[]> {
  const times = tasks.map((): number[] => []);
  for (let turn = 0; turn <= TIMES_ASKED; turn++) {
    for (const [at, task] of tasks.entries()) times[at]?.push(1000 * (await secondsOf(task)));
  }
  return times.map((all) => all.slice(1).sort((a, b) => a - b)[Math.ceil(0.95 * TIMES_ASKED) - 1] as number);
}

/** From a write's 202 until a query over the whole workspace has it, with queries one after another. */
async function visibility({ send }: Deployment, ask: Ask, { seconds }: Bench): Promise<number> {
  const before = (await ask("default", "")).total;
  const body = Array.from({ length: CLICKS_A_WRITE }, (_, at) => ({ type: "click", subject: `post:${at}` }));
  const [acknowledgedAt, latencies]: [number[], number[]] = [[], []];
  const writes = Array.from({ length: WRITES_A_SECOND * seconds }, async (_, at) => {
    await pause((at * 1000) / WRITES_A_SECOND);
    await send("POST", "/v1/events", body);
    acknowledgedAt.push(performance.now());
  });
  while (latencies.length < writes.length) {
    const seen = Math.floor(((await ask("default", "")).total - before) / CLICKS_A_WRITE);
    for (const at of acknowledgedAt.slice(latencies.length, seen)) latencies.push(performance.now() - at);
  }
  await Promise.all(writes);
  return summarize(latencies, seconds).p99;
}

/** One at a time, on a server that answers the queries itself. Quiet and busy spells take turns. */
async function redirects({ installation, edge, send }: Deployment, { seconds, rounds }: Bench): Promise<string> {
  const ask = await askerOf(installation, edge.url);
  const { shortUrl } = await send<{ shortUrl: string }>("POST", "/v1/links", { url: "https://example.com/" });
  await firstWholeAnswer(ask);
  const probe = new Worker(fileURLToPath(new URL("../../../dist/tools/bench/redirect-probe.js", import.meta.url)), {
    workerData: shortUrl,
  });
  async function waitsDuring(step: (turn: number) => Promise<unknown>, forSeconds = seconds): Promise<number[]> {
    for (let turn = 0, end = performance.now() + forSeconds * 1000; performance.now() < end; ) await step(turn++);
    probe.postMessage("");
    return (await once(probe, "message"))[0];
  }
  const queries = Object.values(QUERIES).map(({ query }) => query);
  const [quiet, busy]: [number[], number[]] = [[], []];
  await waitsDuring(() => pause(100), 2);
  for (let round = 0; round < rounds; round++) {
    quiet.push(...(await waitsDuring(() => pause(100))));
    busy.push(...(await waitsDuring((turn) => ask("default", queries[turn % queries.length] as string))));
  }
  await probe.terminate();
  const [without, beside] = [quiet, busy].map((waits) => summarize(waits, seconds).p99) as [number, number];
  return `redirects: p99 ${beside.toFixed(1)} ms beside queries, ${(beside / without).toFixed(2)}× the ${without.toFixed(1)} ms without`;
}
