import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { firstRows } from "../../core/read-rows.ts";
import { newEnvironment, stack } from "../support/environment.ts";
import { rawGateway } from "../support/raw-clients.ts";
import { cli, fileOf, runCli } from "../support/run-cli.ts";
import { collect, newStores } from "../support/stores.ts";
import { click, times } from "../support/world.ts";

const RANGE = { from: "a", to: "b" };
// Keys that a query string could garble.
const ROWS = times(30, (index) => ({ key: `a\t${10 + index} +%41&é😀`, stamp: 1, value: "v" }));
const UNAVAILABLE = { code: "store-unavailable" };

const isPage = (path) => /\/scanner\/\w+$/.test(path);
const isAnyScan = (path) => isPage(path) || path.includes("/*");
const keeping = (count) => (text) => {
  const Row = JSON.parse(text || "{}").Row?.slice(0, count) ?? [];
  return { status: 200, text: JSON.stringify({ Row }) };
};
const noContent = () => ({ status: 204, text: "" });

/** In front of the real gateway. `spoil(chosen, change)` changes its answers to the GETs whose paths are chosen. */
async function openProxy() {
  let spoiled;
  const server = createServer(async (request, response) => {
    const { method, url } = request;
    const body = await buffer(request);
    const headers = { accept: "application/json", "content-type": "application/json" };
    const real = await fetch(`${stack.settings.TALLYHOUSE_HBASE_URL}${url}`, {
      method,
      headers,
      body: body.length > 0 ? body : undefined,
    });
    const answer = { status: real.status, text: await real.text() };
    const { status, text } = method === "GET" && spoiled?.chosen(url) ? spoiled.change(answer.text) : answer;
    response.writeHead(status, { location: real.headers.get("location") ?? "" }).end(text);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const env = { TALLYHOUSE_HBASE_URL: `http://127.0.0.1:${server.address().port}` };
  return { env, spoil: (chosen, change) => (spoiled = { chosen, change }) };
}

async function historyBehindProxy() {
  const { env, spoil } = await openProxy();
  const { history } = (await newStores({ env })).stores;
  await history.put(ROWS);
  return { history, spoil };
}

test("a scan whose pages are cut short still gives every row, in full pages", async () => {
  const { history, spoil } = await historyBehindProxy();
  spoil(isAnyScan, keeping(4));
  expect(await collect(history.scan(RANGE))).toEqual(ROWS);
  expect(await collect(history.keys(RANGE))).toEqual(ROWS.map(({ key }) => key));
  expect(await firstRows(history, RANGE, 10)).toEqual(ROWS.slice(0, 10));
});

test("a scan that gets no rows fails, whichever answers were emptied, unless its range is empty", async () => {
  const { history, spoil } = await historyBehindProxy();
  for (const chosen of [isAnyScan, isPage]) {
    for (const change of [keeping(0), noContent]) {
      spoil(chosen, change);
      await expect(collect(history.scan(RANGE))).rejects.toMatchObject(UNAVAILABLE);
    }
  }
  expect(await collect(history.scan({ from: "b", to: "c" }))).toEqual([]);
});

test("a read of rows that is cut short lacks its witness, and a stranger's 404 is no answer", async () => {
  const { history, spoil } = await historyBehindProxy();
  const [witness, ...keys] = ROWS.map(({ key }) => key);
  const isMultiget = (path) => path.includes("/multiget");
  spoil(isMultiget, keeping(5));
  expect((await history.get(keys, [witness])).has(witness)).toBe(false);
  spoil(isMultiget, () => ({ status: 404, text: "<h1>404 Not Found</h1>" }));
  await expect(history.get(keys)).rejects.toMatchObject(UNAVAILABLE);
});

test("an export fails when its scan ends early", async () => {
  const proxy = await openProxy();
  const env = newEnvironment({ ...proxy.env, TALLYHOUSE_PARTITIONS: "1" });
  await cli(env, "ingest", fileOf([click("post:1")]));
  await cli(env, "reconcile");
  expect(await runCli(env, ["counts", "export"])).toMatchObject({ status: 0, stdout: expect.stringMatching("post:1") });
  proxy.spoil(isPage, noContent);
  const { status, stderr } = await runCli(env, ["counts", "export"]);
  expect(status).not.toBe(0);
  expect(stderr).toContain("stops short of its end");
});

test("a region that really fails a scan is an outage", async () => {
  const { stores, environment } = await newStores();
  const name = `${environment.TALLYHOUSE_NAMESPACE}_history`;
  await stores.history.put(ROWS);
  // The region then refuses a scan of the family that it had, and the gateway answers 204.
  await rawGateway("PUT", `/${name}/schema`, { name, ColumnSchema: [{ name: "other" }] });
  await expect(collect(stores.history.scan(RANGE))).rejects.toMatchObject(UNAVAILABLE);
});
