import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { openLogger } from "../../app/logging.ts";
import { Halt } from "../../core/errors.ts";
import { openApi, visit } from "../support/api.ts";
import { newEnvironment, tempDir } from "../support/environment.ts";
import { EVENTUALLY, serve } from "../support/run-cli.ts";
import { click, openWorld } from "../support/world.ts";

const ALL_ROLES = ["api", "processor", "archiver", "batch"];
const jsonLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const metricsOf = async (api) => (await api.raw("GET", "/metrics")).text();

test("metrics count requests by route and visits by status, and have all that the alerts use", async () => {
  const api = await openApi({ roles: ALL_ROLES });
  const { key } = await api.shorten();
  for (const path of [key, key, "unknown", "v1/private/path"]) await api.visit(path);
  await api.call("/v1/counts/post:private");
  await api.world.reconcile();
  await expect.poll(() => metricsOf(api), EVENTUALLY).toMatch(/^tallyhouse_last_reconcile_drift 0$/m);

  const text = await metricsOf(api);
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'tallyhouse_redirects_total{status="302"} 2',
      'tallyhouse_redirects_total{status="404"} 1',
      'tallyhouse_http_requests_total{method="GET",route="/v1/counts/:subject",status="200"} 1',
      'tallyhouse_http_requests_total{method="any",route="none",status="404"} 1',
      'tallyhouse_stage_lag_records{stage="reconcile"} 0',
      "tallyhouse_dead_letters 0",
    ]),
  );
  expect(text).not.toContain("private");
  const used = new Set(readFileSync("infra/alerts.yaml", "utf8").match(/tallyhouse_\w+/g));
  expect(used.size).toBeGreaterThan(5);
  expect([...used].filter((name) => !text.includes(`# TYPE ${name} `))).toEqual([]);

  api.world.cutOff("log.ranges");
  expect((await metricsOf(api)).match(/^tallyhouse_(log_records|stage_lag_records|pipeline_problems).*/gm)).toEqual([
    "tallyhouse_pipeline_problems 1",
  ]);
});

test("without history an edge stays ready, and a processor and a batch worker do not", async () => {
  const both = await openApi();
  const { world } = both;
  const [processor, batch] = [
    await openApi({ world, roles: ["processor"] }),
    await openApi({ world, roles: ["batch"] }),
  ];
  const answers = () =>
    Promise.all([
      both.call("/readyz"),
      both.call("/readyz?role=processor"),
      processor.call("/readyz"),
      batch.call("/readyz"),
    ]);
  const restore = world.cutOff("history.get");
  const unready = { status: 503, code: "store-unavailable" };
  await expect
    .poll(answers, EVENTUALLY)
    .toMatchObject([{ status: 200, degraded: expect.arrayContaining(["directory"]) }, unready, unready, unready]);
  expect(await metricsOf(processor)).toContain('{stage="commands",kind="outage",code="store-unavailable"} 1');
  expect(await processor.call("/readyz?role=api")).toMatchObject({ status: 503, code: "role-not-running" });

  restore();
  await expect.poll(() => processor.call("/readyz"), EVENTUALLY).toEqual({ status: 200, ok: true });
  world.hooks.set("history.get", () => Promise.reject(new Halt("planted", "planted")));
  await expect.poll(() => both.call("/readyz"), EVENTUALLY).toMatchObject({ status: 503, code: "stage-halted" });
  expect(await both.call("/readyz?role=api")).toMatchObject({ status: 200 });
});

test("a stop gives up on a stage that hangs, and names it", async () => {
  const world = await openWorld({ env: { TALLYHOUSE_STOP_SECONDS: "1" } });
  const api = await openApi({ world, roles: ["processor"] });
  const held = new Promise((reached) => {
    world.onNext("feedCache.deliver", (call) => new Promise((resolve) => reached(() => resolve(call()))));
  });
  const letGo = await held;
  await expect(api.stop()).rejects.toMatchObject({ code: "stop-overdue", message: expect.stringContaining("fan-out") });
  world.settings.stopMs = 60_000;
  letGo();
});

test("an error is logged without what a library has hung on it", () => {
  const lines = [];
  const error = Object.assign(new Error("broke"), { command: { args: ["hunter2"] }, address: "203.0.113.9" });
  openLogger("info", { write: (line) => lines.push(JSON.parse(line)) }).error({ err: error }, "failed");
  expect(lines.map(({ err }) => err)).toEqual([{ type: "Error", message: "broke", stack: error.stack }]);
});

test("SIGTERM finishes a request that has begun, cuts off one that stalls, and the log is JSON with no secret", async () => {
  const secret = "s".repeat(40);
  const env = newEnvironment({
    TALLYHOUSE_LOG_LEVEL: "debug",
    TALLYHOUSE_STOP_SECONDS: "3",
    TALLYHOUSE_TRUSTED_PROXIES: "loopback",
    TALLYHOUSE_VIEWER_SECRETT: secret,
  });
  const server = await serve(env);
  const { key: alias } = await server.call("/v1/links", { url: "https://a.example/" });
  await visit(server.url, alias, { "x-forwarded-for": "203.0.113.9" });
  await visit(server.url, "v1/keys", { authorization: "Bearer hunter2" });

  const body = JSON.stringify(click("post:late"));
  async function begin() {
    const socket = connect(new URL(server.url).port, "127.0.0.1").on("error", () => {});
    const head = `Authorization: Bearer ${server.key}\r\nContent-Length: ${body.length}\r\nExpect: 100-continue`;
    socket.write(`POST /v1/events HTTP/1.1\r\nHost: a\r\n${head}\r\n\r\n`);
    await once(socket, "data");
    return socket;
  }
  const [finishing] = [await begin(), await begin()];
  const ended = server.kill("SIGTERM");
  await expect.poll(() => server.output.stderr, EVENTUALLY).toContain("stopping");
  finishing.write(body);
  expect(String(await once(finishing, "data"))).toMatch(/^HTTP\/1.1 202/);

  const { status, stderr } = await ended;
  expect(status).toBe(0);
  expect(jsonLines(stderr)).toMatchObject([
    { variable: "TALLYHOUSE_VIEWER_SECRETT", nearest: "TALLYHOUSE_VIEWER_SECRET" },
    { msg: "stopping" },
  ]);
  expect([secret, server.key, "hunter2", "203.0.113", "127.0.0.1"].filter((text) => stderr.includes(text))).toEqual([]);
  const world = await openWorld({ partitions: 8, now: new Date().toISOString(), env });
  await world.process();
  expect(await world.total("post:late")).toBe(1);
});

test("status reads .env in the working folder, and exits with 1 where there is no installation", () => {
  const cwd = tempDir();
  writeFileSync(join(cwd, ".env"), "TALLYHOUSE_DATA_DIR=from-file\nTALLYHOUSE_SPOOL_MB=overridden\n");
  const args = [resolve("dist/cli/main.js"), "status", "--json"];
  const { status, stdout } = spawnSync(process.execPath, args, { cwd, env: { TALLYHOUSE_SPOOL_MB: "16" } });
  const { ok, stores } = JSON.parse(stdout);
  expect([status, ok, stores[0].error.message]).toEqual([1, false, expect.stringContaining("from-file")]);
  expect(readdirSync(cwd)).toEqual([".env"]);
});
