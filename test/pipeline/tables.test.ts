import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Audits } from "../../app/batch/audits.ts";
import { verify } from "../../app/batch/batch-runs.ts";
import { forgetCatalog } from "../../batch/archive/catalog.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { planNightly } from "../../batch/reconcile/plans.ts";
import { reconcilePartition } from "../../batch/reconcile/reconcile.ts";
import { appendActivity } from "../../core/log/append-activity.ts";
import { activity } from "../../schemas/activity.ts";
import { dayRow } from "../../schemas/counts/rows.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { openApi, TARGET } from "../support/api.ts";
import { newEnvironment, tempDir } from "../support/environment.ts";
import { follow } from "../support/feeds.ts";
import { thaw } from "../support/frozen-installation.ts";
import { storesWith } from "../support/search-stores.ts";
import { filesIn, queryTables, SUMS, servedSums } from "../support/tables.ts";
import { openWorkspaces } from "../support/workspaces.ts";
import { Crash, click, like, openWorld, times, unlike } from "../support/world.ts";

const POST = "post:1";
const onDay = (day, more) => click(POST, { time: `2024-03-0${day}T10:00:00Z`, ...more });
const byDay = async (world) =>
  Object.fromEntries(
    (await queryTables(world, "SELECT day::VARCHAR AS day, sum(amount)::BIGINT AS n FROM changes GROUP BY ALL")).map(
      ({ day, n }) => [day.at(-1), n],
    ),
  );
const retract = (world, where) =>
  new Audits(world.installation).retract({
    workspace: "default",
    where,
    author: "ops",
    reason: null,
    timeoutMs: 60_000,
  });

test("the table of changes has what counts, and nothing else", async () => {
  const world = await openWorld({ partitions: 2, env: { TALLYHOUSE_TIME_ZONE: "Asia/Tokyo" } });
  const seen = { id: "a", actor: "ada", country: "BR", time: "2024-03-04T16:00:00Z" };
  await world.send(
    click(POST, seen),
    click(POST, seen),
    click(POST, { userAgent: "curl/8" }),
    click(POST, { id: "spam" }),
  );
  await world.send(like(POST, "bo"), like(POST, "bo"), unlike(POST, "bo"), unlike(POST, "cy"));
  await retract(world, "id = 'spam'");
  const sql =
    "SELECT workspace, subject, metric, amount, actor, country, day::VARCHAR AS day FROM changes ORDER BY position";
  const row = { workspace: "default", subject: POST, country: null, day: "2024-03-05" };
  expect(await queryTables(world, sql)).toEqual([
    { ...row, metric: "click", amount: 1, actor: "ada", country: "BR" },
    { ...row, metric: "like", amount: 1, actor: "bo" },
    { ...row, metric: "like", amount: -1, actor: "bo" },
  ]);
});

test("a late event adds a file, and a retraction rewrites only the days of its subject", async () => {
  const world = await openWorld();
  await world.send(onDay(1), onDay(2, { id: "bad" }), click("post:other", { time: "2024-03-03T10:00:00Z" }));
  await world.reconcile();
  const first = filesIn(world, "tables/changes");
  await world.send(onDay(1));
  await world.reconcile();
  expect([await byDay(world), filesIn(world, "tables/changes")]).toEqual([
    { 1: 2, 2: 1, 3: 1 },
    expect.arrayContaining(first),
  ]);
  await retract(world, "id = 'bad'");
  expect(await byDay(world)).toEqual({ 1: 2, 3: 1 });
  expect(filesIn(world, "tables/changes").filter((file) => first.includes(file))).toEqual([first[2]]);
});

test("a reset clears the rows of its subject's earlier days", async () => {
  const world = await openWorld();
  await world.send(onDay(1, { country: "BR" })).then(() => world.reconcile());
  await appendActivity(world.installation, [
    activity({ kind: "reset", metric: "click", subject: POST, time: world.clock.time }),
  ]);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("many runs in a day leave few files", async () => {
  const world = await openWorld();
  for (const run of times(12, (each) => each)) await world.send(like(POST, `u${run}`)).then(() => world.reconcile());
  expect(await byDay(world)).toEqual({ 5: 12 });
  for (const folder of ["tables/changes", "_tables/counts-0"]) expect(filesIn(world, folder).length).toBeLessThan(11);
});

test.each(["archive.createIfAbsent", "archive.move", "archive.remove", "history.put"])(
  "the next run completes one that died at %s",
  async (storeCall) => {
    const world = await openWorld();
    await world.send(onDay(1), like(POST, "a"));
    await world.reconcile();
    await world.send(onDay(1), onDay(2), unlike(POST, "a"));
    world.crashAt(storeCall, (first) => /^_tables\/counts.*\.(commit|parquet)$/.test(first) || Array.isArray(first));
    await expect(world.reconcile({ full: true })).rejects.toThrow(Crash);
    expect([await world.total(POST), await world.total(POST, "like")]).toEqual([3, 0]);
    expect(await world.reconcile()).toMatchObject({ drift: 0 });
    expect(await byDay(world)).toEqual({ 1: 2, 2: 1, 5: 0 });
  },
);

test("of two runs that overlap, the one that commits second starts again", async () => {
  const world = await openWorld();
  await world.send(onDay(1));
  world.onNext(
    "archive.createIfAbsent",
    (commit) =>
      world
        .send(onDay(2))
        .then(() => world.reconcile())
        .then(() => world.send(onDay(3)))
        .then(() => commit()),
    (name) => name.startsWith("_tables/counts-0/1.v1"),
  );
  expect(await world.reconcile()).toMatchObject({ events: 1, drift: 0 });
  expect([await byDay(world), await world.total(POST)]).toEqual([{ 1: 1, 2: 1, 3: 1 }, 3]);
});

test("drift that a dead run has written over is still reported", async () => {
  const world = await openWorld({ env: { TALLYHOUSE_REMEMBERED_IDS: "0" } });
  await world.send(click(POST, { id: "X" }));
  await world.reconcile();
  await world.wipe("live", "cache");
  await world.send(click(POST, { id: "X" }));
  world.onNext("history.put", (put) => put().then(() => Promise.reject(new Crash())));
  await expect(world.reconcile()).rejects.toThrow(Crash);
  expect((await world.reconcile()).corrections).toMatchObject([{ subject: POST, served: 2, correct: 1 }]);
});

test("tables from a backup catch up, and a damaged one is made again", async () => {
  const world = await openWorld();
  const [{ archiveDir }, backup] = [world.settings, tempDir()];
  await world.send(onDay(1)).then(() => world.reconcile());
  cpSync(archiveDir, backup, { recursive: true });
  await world.send(onDay(2)).then(() => world.reconcile());
  for (const folder of ["tables", "_tables"]) {
    rmSync(join(archiveDir, folder), { recursive: true });
    cpSync(join(backup, folder), join(archiveDir, folder), { recursive: true });
  }
  await world.send(onDay(3));
  expect(await world.reconcile()).toMatchObject({ events: 1, drift: 0 });
  expect(await byDay(world)).toEqual({ 1: 1, 2: 1, 3: 1 });

  const [file] = filesIn(world, "tables/changes");
  writeFileSync(file, readFileSync(file).reverse());
  expect((await verify(world.installation)).examples).toMatchObject([{ subject: "tables", served: "lost or damaged" }]);
  await world.send(onDay(1));
  expect(await world.reconcile()).toMatchObject({ events: 4, drift: 0 });
  expect(await byDay(world)).toEqual({ 1: 2, 2: 1, 3: 1 });
});

test("files that a backup brings back are found by verify, and go with the next run or erasure", async () => {
  const world = await openWorld({ partitions: 2 });
  const [{ archiveDir }, backup] = [world.settings, tempDir()];
  await world.send(onDay(1, { actor: "ada-lovelace" }), onDay(1, { id: "bad" })).then(() => world.reconcile());
  cpSync(archiveDir, backup, { recursive: true });
  await retract(world, "id = 'bad'");
  cpSync(backup, archiveDir, { recursive: true, force: false });
  await world.reconcile();
  expect(await byDay(world)).toEqual({ 1: 1 });

  cpSync(join(backup, "tables"), join(archiveDir, "tables"), { recursive: true, force: false });
  expect((await verify(world.installation)).examples).toMatchObject([{ subject: "tables", served: "stray" }]);
  await new Audits(world.installation).erase("default", "ada-lovelace", true);
  expect([await storesWith(world, "ada-lovelace"), await byDay(world)]).toEqual([[], { 1: 1 }]);
});

test.each(["tables/links", "_tables/links", "_tables/counts-0"])(
  "verify finds damage in %s, and a full run mends it",
  async (folder) => {
    const world = await openWorld();
    await world.send(onDay(1)).then(() => world.reconcile());
    for (const file of filesIn(world, folder)) writeFileSync(file, "junk");
    expect((await verify(world.installation)).examples[0]).toMatchObject({
      subject: "tables",
      served: "lost or damaged",
    });
    await world.reconcile({ full: true });
    expect(await verify(world.installation)).toMatchObject({ differences: 0 });
  },
);

test("events of many days are written with a sorted file for each", async () => {
  const world = await openWorld();
  await world.send(
    ...times(900, (at) => click(`post:${(at * 7) % 11}`, { time: world.clock.time - (at % 300) * 86_400_000 })),
  );
  await world.reconcile();
  const sql =
    "SELECT count(*) AS n, list(subject ORDER BY file_row_number) = list(subject ORDER BY subject) AS sorted FROM changes GROUP BY day, date";
  expect(await queryTables(world, sql)).toEqual(times(300, () => ({ n: 3, sorted: true })));
});

test("a correction after an upgrade makes the tables of every partition", async () => {
  const world = await openWorld({ partitions: 4 });
  await world.send(...times(12, (at) => click(`post:${at}`, { id: `id${at}` }))).then(() => world.reconcile());
  for (const folder of ["tables", "_tables"]) rmSync(join(world.settings.archiveDir, folder), { recursive: true });
  await retract(world, "id = 'id0'");
  expect(await byDay(world)).toEqual({ 5: 11 });
});

async function withOldFiles(count) {
  const world = await openWorld();
  for (const at of times(count, (each) => each)) {
    await world.send(click(`post:${at}`, { actor: `person-${at}-`, time: "2024-03-01T10:00:00Z" }));
    await archiveAll(world.installation);
  }
  await world.reconcile();
  return world;
}

test("a night and an explanation open merged copies in the place of small files, and erasure reaches those", async () => {
  const world = await withOldFiles(20);
  const audits = new Audits(world.installation);
  const raw = filesIn(world, "activity");
  const opened = world.watch("archive.localPath");
  await world.send(click("post:3", { time: "2024-03-01T10:00:00Z" }));
  await world.reconcile();
  const { metrics, files } = await audits.explain("post:3");
  expect([metrics.click.total, files.length, raw[3].endsWith(files[0].name)]).toEqual([2, 2, true]);
  expect(raw.slice(0, -1).filter((path) => opened.some(([name]) => path.endsWith(name)))).toEqual([]);

  expect(await storesWith(world, "person-3-")).toEqual(expect.arrayContaining(["_catalog", "tables"]));
  await audits.erase("default", "person-3-", true);
  expect([await storesWith(world, "person-3-"), await world.total("post:3")]).toEqual([[], 2]);
});

test.each([
  ["before its commit", "archive.createIfAbsent", (name) => name.startsWith("_tables/")],
  ["after its commit", "history.put", undefined],
])("a run goes on when the catalog is removed %s, and stays incremental", async (_, storeCall, isTheCall) => {
  const world = await withOldFiles(20);
  await world.append(click("post:3"), follow("ada", "bo"));
  await world.process();
  for (const _ of times(16, Number)) await world.append(like(POST, "a")).then(() => archiveAll(world.installation));
  world.onNext(storeCall, (call) => forgetCatalog(world.installation, 0).then(() => call()), isTheCall);
  expect(await world.reconcile()).toMatchObject({ events: 18, drift: 0 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("the nights check old history a part at a time, and come round to every row and file", async () => {
  const world = await withOldFiles(20);
  const night = async () => {
    const [job] = await planNightly(world.installation);
    return reconcilePartition({ ...world.installation, leastChecked: 12 }, job);
  };
  const { floor: stamp } = (await world.stores.live.read(0, {})).state;
  await world.stores.history.put([{ key: rowKey(0, dayRow("post:15", "2024-03-01")), stamp, value: "" }]);
  expect([await night(), await night()]).toMatchObject([
    { full: false, drift: 0 },
    { full: false, corrections: [{ subject: "post:15", served: 0, correct: 1 }] },
  ]);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
  writeFileSync(filesIn(world, "activity")[2], "damaged");
  await expect(night()).rejects.toMatchObject({ code: "archive-damaged" });
  const [run] = await new Audits(world.installation)
    .runs({ skipped: 0, limit: 9 })
    .then((all) => all.filter(({ finished }) => !finished));
  expect(run.attempts).toMatchObject([{ partition: 0, error: { code: "archive-damaged" } }]);
});

test("the table of links has each as it stands", async () => {
  const world = await openWorld();
  const links = () =>
    queryTables(
      world,
      "SELECT workspace, subject, domain, key, url, owner, tags::VARCHAR AS tags FROM links ORDER BY ALL",
    );
  await world.reconcile();
  expect(await links()).toEqual([]);

  const api = await openWorkspaces({ world, settings: { ALIAS_REUSE_DAYS: "1" } });
  const acme = await api.workspace("acme");
  await api.addDomain("go.acme.example", "acme");
  for (const alias of ["kept", "gone", "reused"]) await api.shorten({ alias });
  await acme.shorten({ alias: "kept", domain: "go.acme.example" });
  await world.reconcile();
  expect((await links()).map(({ key }) => key)).toEqual(["kept", "gone", "kept", "reused"]);

  await api.send("PATCH", "/v1/links/kept", { tags: ["a"], url: "https://b.example/" });
  for (const key of ["gone", "reused"]) await api.send("DELETE", `/v1/links/${key}`);
  world.clock.time += 86_400_000;
  expect(await acme.shorten({ alias: "reused" })).toMatchObject({ status: 201 });
  const link = { workspace: "acme", domain: null, url: TARGET, owner: "test", tags: "[]" };
  const standing = [
    { ...link, subject: "link:kept@go.acme.example", domain: "go.acme.example", key: "kept" },
    { ...link, subject: "link:reused", key: "reused" },
    { ...link, workspace: "default", subject: "link:kept", key: "kept", url: "https://b.example/", tags: "[a]" },
  ];
  for (const full of [false, true]) {
    await world.reconcile({ full });
    expect(await links()).toEqual(standing);
  }
});

test.each([
  ["archive.move", () => true],
  ["history.put", (rows) => rows.some(({ key }) => key.includes("\tT"))],
  ["history.put", (rows) => rows.some(({ key }) => key.endsWith("-floor"))],
])(
  "an installation of version 0.1 gains its tables, and serves the same through a run that dies at %s",
  async (...at) => {
    const env = newEnvironment();
    await thaw(env, "v1");
    const world = await openWorld({ partitions: 2, env });
    await world.process();
    const served = () => servedSums(world, ["default"], ["post:é", "link:b"], ["click", "like", "share"]);
    const before = await served();
    expect(before).toHaveLength(3);
    world.crashAt(...at);
    await expect(world.reconcile()).rejects.toThrow(Crash);
    expect(await served()).toEqual(before);
    await world.reconcile();
    expect(await served()).toEqual(before);
    expect(await queryTables(world, SUMS)).toEqual(expect.arrayContaining(before));
    expect(await world.stores.archive.list("_snapshots")).toEqual([]);
    const { call } = await openApi({ world });
    expect((await call("/v1/counts/post:é")).partial).toBe(false);
  },
);
