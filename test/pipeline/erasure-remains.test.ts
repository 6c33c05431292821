import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { newEnvironment, stack, tempDir } from "../support/environment.ts";
import { post } from "../support/feeds.ts";
import { cli, EVENTUALLY, fileOf, ndjson, runCli, serve } from "../support/run-cli.ts";
import { click, like, times } from "../support/world.ts";

const GONE = "gone7é";
const TEXT = "their own words";

const filesWith = (folder, text) =>
  readdirSync(folder, { recursive: true }).filter((name) => {
    const path = join(folder, name);
    return statSync(path).isFile() && readFileSync(path).includes(text);
  });

function plant(...parts) {
  mkdirSync(dirname(join(...parts)), { recursive: true });
  writeFileSync(join(...parts), GONE);
}

test("no byte of the data folder or of a rejects file keeps an erased id, while a server goes on counting", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "2" });
  const [dataDir, named] = [env.TALLYHOUSE_DATA_DIR, join(tempDir(), "rejects.ndjson")];
  const likes = times(300, (index) => [GONE, "stays"].map((actor) => like(`post:${index}`, actor))).flat();
  const refused = (actor) => ({ type: "undeclared", subject: "post:1", actor });
  await cli(env, "ingest", fileOf([...likes, post("theirs", GONE, undefined, { body: TEXT }), refused(GONE)]));
  const escaped = ndjson([refused(GONE)]).replace("é", "\\u00e9");
  await cli(env, "ingest", fileOf(escaped + ndjson([refused(`${GONE}0`.replace("g", "x"))])), "--rejects", named);
  await cli(env, "reconcile");
  const server = await serve(env, (await cli(env, "keys", "create", "--name", "test")).key);
  await server.call("/v1/events", [like("post:new", GONE)]);
  await expect.poll(() => server.total("post:new", "like"), EVENTUALLY).toBe(1);
  // What killed processes leave.
  plant(dataDir, "scratch", `${spawnSync("true").pid}-a`, "rows.ndjson");
  plant(dataDir, "archive-cache", "00", "copy");
  plant(dataDir, "archive", "activity", `.${randomUUID()}.draft`);

  let [sent, receipt] = [0, undefined];
  const erasing = cli(env, "erase", GONE).then((result) => (receipt = result));
  for (; !receipt && sent < 20_000; sent++) {
    expect(await server.call("/v1/events", [click("post:busy")])).toMatchObject({ status: 202 });
  }
  await erasing;
  expect([filesWith(dataDir, GONE), filesWith(dataDir, TEXT)]).toEqual([[], []]);
  expect(readFileSync(named, "utf8").trim().split("\n").map(JSON.parse)).toMatchObject([
    { code: "erased", text: null },
    { text: expect.stringContaining("xone7") },
  ]);
  expect(receipt).toMatchObject({ status: 0, removed: { words: 301, posts: 1 }, rejectedRows: 2 });
  await expect.poll(() => server.total("post:busy"), EVENTUALLY).toBe(sent);
  expect(await server.total("post:7", "like")).toBe(1);
  expect(await cli(env, "verify")).toMatchObject({ status: 0, differences: 0 });
});

test("the receipt names what is out of reach, and each place that failed, without the id", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "1" });
  const [shared, unmounted] = [join(tempDir(), `${GONE}.log`), join(tempDir(), "disk", "rejects.ndjson")];
  for (const path of [shared, unmounted]) {
    await cli(env, "ingest", fileOf([like("post:1", GONE), { actor: GONE }]), "--rejects", path);
  }
  appendFileSync(shared, `a note on ${GONE}\n`);
  rmSync(dirname(unmounted), { recursive: true });

  const { status, unreached } = await cli(env, "erase", GONE);
  const places = (failed) => unreached.flatMap((each) => (each.failed === failed ? each.place : []));
  expect(status).toBe(1);
  expect(places(true).sort()).toEqual([shared.replace(GONE, "[erased]"), unmounted].sort());
  for (const place of ["Backups", ...(stack ? ["Other data folders", "Kafka", "HBase", "Redis"] : [])]) {
    expect(places(false)).toContainEqual(expect.stringContaining(place));
  }
  expect(readFileSync(shared, "utf8")).toMatch(new RegExp(`^.*"erased".*\na note on ${GONE}\n$`));
  expect((await runCli(env, ["erase", GONE])).stdout).toContain(`- ${unmounted}\n`);
});
