import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { pause } from "../../core/waiting.ts";
import { clientOf, visit } from "../support/api.ts";
import { newEnvironment } from "../support/environment.ts";
import { cli, EVENTUALLY, serve, startCli, totals } from "../support/run-cli.ts";
import { times } from "../support/world.ts";

const ON_LINUX = process.platform === "linux";
const NEW_CONNECTION = { connection: "close" };

const helpersOf = ({ child }) =>
  (readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").match(/\d+/g) ?? []).map(Number);

async function serveOn(cores) {
  const env = newEnvironment({ TALLYHOUSE_CORES: String(cores), TALLYHOUSE_PARTITIONS: "4" });
  const server = await serve(env);
  const helpers = helpersOf(server);
  expect(helpers).toHaveLength(cores - 1);
  return { env, server, api: clientOf(server.url, server.key), helpers };
}

/** With the first process stopped, only another edge can take a connection. */
async function onOtherEdge({ child }, task) {
  child.kill("SIGSTOP");
  await expect.poll(() => readFileSync(`/proc/${child.pid}/stat`, "utf8"), EVENTUALLY).toContain(") T ");
  return task().finally(() => child.kill("SIGCONT"));
}

test.runIf(ON_LINUX)("the processes of a server share its port, and answer as one", async () => {
  const { env, server, api, helpers } = await serveOn(6);
  await api.shorten({ alias: "a" });
  const locations = async (count) =>
    new Set(await Promise.all(times(count, async () => (await visit(server.url, "a", NEW_CONNECTION)).location)));
  for (const url of times(5, (at) => `https://edited.example/${at}`)) {
    await api.send("PATCH", "/v1/links/a", { url });
    expect(await onOtherEdge(server, () => locations(20))).toEqual(new Set([url]));
    expect(await locations(20)).toEqual(new Set([url]));
  }
  expect(await onOtherEdge(server, () => visit(server.url, "readyz", NEW_CONNECTION))).toMatchObject({ status: 200 });
  for (const _ of times(5, String)) {
    const metrics = await (await api.raw("GET", "/metrics", undefined, NEW_CONNECTION)).text();
    expect(metrics).toMatch(/^tallyhouse_redirects_total{status="302"} 200$/m);
    expect(metrics).toMatch(/^tallyhouse_spool_limit_bytes 1073741824$/m);
  }

  await locations(20);
  // As a service manager does.
  for (const pid of helpers) process.kill(pid, "SIGTERM");
  expect(await server.kill("SIGTERM")).toMatchObject({ status: 0 });
  expect(await totals(env, "click", "link:a")).toEqual([220]);
});

test.runIf(ON_LINUX)("a stage that halts in a helper makes every edge say so", async () => {
  const { env, server } = await serveOn(4);
  writeFileSync(join(env.TALLYHOUSE_DATA_DIR, "spool", "segments", "a-1.b.0.v1"), Buffer.alloc(100, 1));
  const readiness = async () => (await fetch(`${server.url}/readyz`, { headers: NEW_CONNECTION })).json();
  const halted = { code: "stage-halted", detail: expect.stringContaining("shipper") };
  await expect.poll(readiness, EVENTUALLY).toMatchObject(halted);
  await expect.poll(() => onOtherEdge(server, readiness), EVENTUALLY).toMatchObject(halted);
  await cli(env, "accept-gaps");
  await expect.poll(readiness, EVENTUALLY).toEqual({ ok: true });
});

test.runIf(ON_LINUX)("no helper outlives a killed server, and no server a killed helper", async () => {
  const isGone = (pids) => () => pids.every((pid) => !existsSync(`/proc/${pid}/fd/2`));
  const first = await serveOn(3);
  await first.server.kill();
  await expect.poll(isGone(first.helpers), EVENTUALLY).toBe(true);

  const second = await serveOn(3);
  process.kill(second.helpers[0], "SIGKILL");
  const { status, stdout, stderr } = await second.server.ended;
  expect([status, stderr]).toEqual([3, expect.stringMatching(/for shipper, .* has ended by SIGKILL/)]);
  expect(stdout).toContain("helper-ended");
  await expect.poll(isGone(second.helpers), EVENTUALLY).toBe(true);
});

test("a port that is taken is named, and leaves no helper", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  await once(taken, "listening");
  onTestFinished(() => taken.close());
  const result = await cli(newEnvironment({ TALLYHOUSE_CORES: "4" }), "serve", "--port", String(taken.address().port));
  expect(result).toMatchObject({ status: 3, error: { code: "cannot-listen" } });
});

test.each([2, 4])("a server on %d cores answers nobody until its helpers have reached the stores", async (cores) => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const failing = `if (process.argv[1].endsWith("helper-main.js")) await new Promise(() => setTimeout(process.exit, 3000, 3))`;
  const NODE_OPTIONS = `--import data:text/javascript,${encodeURIComponent(failing)}`;
  const { ended } = startCli({ ...newEnvironment({ TALLYHOUSE_CORES: String(cores) }), NODE_OPTIONS }, [
    "serve",
    "--port",
    String(port),
  ]);
  let [answers, result] = [0, undefined];
  ended.then((each) => (result = each));
  while (!result)
    answers += await fetch(`http://127.0.0.1:${port}/healthz`).then(
      () => 1,
      () => pause(50).then(() => 0),
    );
  expect([answers, result.status, result.stderr]).toEqual([0, 3, expect.stringContaining("has ended with status 3")]);
});
