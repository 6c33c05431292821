import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { verify } from "../../app/batch/batch-runs.ts";
import { Archiver } from "../../batch/archive/archiver.ts";
import { DuckdbJob } from "../../batch/job/duckdb-job.ts";
import { totalCell } from "../../schemas/counts/rows.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { readBreakdown } from "../../serving/counts/breakdown.ts";
import { click, like, openWorld, times, unlike } from "../support/world.ts";

const POST = "post:1";
const archived = ({ settings }, pattern) =>
  readdirSync(settings.archiveDir, { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => join(settings.archiveDir, name))
    .sort();

async function plant(world, row, value) {
  const { floor } = (await world.stores.live.read(0, {})).state;
  await world.stores.history.put([{ key: rowKey(0, row), stamp: floor, value }]);
}

test("a resend that live has forgotten is marked until the next run, which reports it and keeps the report", async () => {
  const world = await openWorld({ env: { TALLYHOUSE_REMEMBERED_IDS: "0" } });
  await world.send(click(POST, { id: "X" }));
  await world.reconcile();
  await world.wipe("live", "cache");
  await world.send(click(POST, { id: "X" }));
  expect(await world.total(POST)).toEqual({ total: 2, reasons: ["event-unsure"] });
  const { run, drift, corrections } = await world.reconcile();
  expect(corrections).toContainEqual({ subject: POST, value: "T click", served: 2, correct: 1 });
  expect(await world.total(POST)).toBe(1);
  const report = JSON.parse(readFileSync(join(world.settings.archiveDir, "_reports", run, "0.json"), "utf8"));
  expect(report).toMatchObject({
    version: 1,
    run,
    events: 1,
    drift,
    corrections,
    from: { offset: 2 },
    to: { offset: 4 },
  });
});

test("an id is a duplicate of any earlier record within 24 hours, even of another duplicate", async () => {
  const world = await openWorld();
  const at = (hours, ms = 0) => click(POST, { id: "X", time: Date.parse("2024-02-01") + hours * 3_600_000 + ms });
  await world.send(at(0), at(24), click("post:2", { id: "X" }));
  await world.reconcile();
  await world.send(at(48), at(72, 1), at(-24, -1));
  expect([await world.total(POST), await world.total("post:2")]).toEqual([3, 1]);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 0 });
});

test("verify finds damage in history and changes nothing, and a full run repairs and clears it", async () => {
  const world = await openWorld();
  await world.send(click(POST), like(POST, "a", "2024-03-01T00:00:00Z"));
  await world.reconcile();
  await plant(world, `${POST}\tT`, "garbage");
  await plant(world, `${POST}\tM\tlike\ta`, "");
  await plant(world, "post:ghost\tT", '{"v":1,"cells":{"view":5}}');
  expect(await verify(world.installation)).toMatchObject({ events: 2, differences: 3 });
  expect([await world.total(POST), await world.total("post:ghost", "view")]).toEqual([
    { total: 0, reasons: ["history-damaged"] },
    5,
  ]);

  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 3 });
  await world.send(like(POST, "a"));
  expect([await world.total(POST), await world.total(POST, "like"), await world.total("post:ghost", "view")]).toEqual([
    1, 1, 0,
  ]);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("verify checks the cached totals that readers use, and a run spends nothing on them", async () => {
  const world = await openWorld();
  await world.send(click("post:old"), click("post:fresh"));
  await world.reconcile();
  await world.total("post:old");
  await world.send(click(POST));
  await world.reconcile();
  await world.total("post:fresh");
  const copies = await world.stores.cache.peek(0, ["post:old", "post:fresh"]);
  expect([...copies.keys()].sort()).toEqual(["post:fresh", "post:old"]);
  for (const { cells } of copies.values()) cells.set(totalCell("click"), 7);
  await world.stores.cache.set(new Map([[0, copies]]), 1);

  expect((await verify(world.installation)).examples).toEqual([
    { subject: "post:fresh", value: "T click", served: 7, correct: 1 },
  ]);
  const reads = world.watch("history.get");
  await world.reconcile();
  expect(reads.flatMap(([keys]) => keys).filter((key) => key.includes("post:"))).toEqual([]);
  expect([await world.total("post:old"), await world.total("post:fresh")]).toEqual([1, 1]);
});

test("traffic during verify causes no false alarm", async () => {
  const world = await openWorld();
  await world.send(click(POST));
  world.onNext(
    "live.read",
    (read) => world.send(click(POST), like(POST, "a")).then(() => read()),
    (_, query) => query.rows?.length > 0,
  );
  expect(await verify(world.installation)).toMatchObject({ events: 1, differences: 0 });
  expect(await world.total(POST)).toBe(2);
});

test("a day keeps its first 500 referrers in log order, and the rest are other", async () => {
  const world = await openWorld();
  const from = (first, count) =>
    times(count, (index) => click(POST, { referrer: `https://r${first + index}.example` }));
  const breakdown = async () => {
    const { installation } = world;
    const { items } = await readBreakdown(installation, installation.rows, {
      subject: POST,
      metric: "click",
      by: "referrer",
    });
    return { values: items.length, top: items.slice(0, 3), last: items.some(({ value }) => value === "r499.example") };
  };
  await world.send(...from(0, 300));
  await world.send(...from(300, 300), ...from(0, 1), click(POST));
  const top = [
    { value: "other", count: 100, other: true },
    { value: "r0.example", count: 2 },
    { value: "r1.example", count: 1 },
  ];
  expect(await breakdown()).toEqual({ values: 502, top, last: true });
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  await world.send(...from(600, 50));
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await breakdown()).toEqual({ values: 502, top: top.with(0, { ...top[0], count: 150 }), last: true });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("a run that finds its tables gone makes them again from the archive", async () => {
  const world = await openWorld();
  await world.send(like(POST, "a"), like(POST, "b"));
  await world.reconcile();
  for (const [actor, folder, events] of [
    ["a", "_tables", 3],
    ["b", "tables", 4],
  ]) {
    rmSync(join(world.settings.archiveDir, folder), { recursive: true });
    await world.send(unlike(POST, actor));
    expect(await world.reconcile()).toMatchObject({ events, drift: 0 });
  }
  expect(await world.total(POST, "like")).toBe(0);
});

test("a missing archive file stops a full run before it lowers any count", async () => {
  const world = await openWorld();
  for (const _ of [1, 2, 3]) await world.send(click(POST)).then(() => world.reconcile());
  rmSync(archived(world, /^activity.*parquet$/)[1]);
  await expect(world.reconcile({ full: true })).rejects.toThrow(/lacks offsets 2–3/);
  expect(await world.total(POST)).toBe(3);
});

test("the archiver leaves a few young records in the log, and takes them when they are old", async () => {
  const world = await openWorld({ now: new Date().toJSON() });
  await world.append(click(POST));
  const archiver = new Archiver(world.installation, {
    topic: "activity",
    shape: { generation: 1, partitions: 1 },
    partition: 0,
  });
  const filesAfter = (ms) => {
    world.clock.time += ms;
    return archiver.archiveDue(1).then(() => world.installation.archive.files("activity"));
  };
  expect([(await filesAfter(0)).length, (await filesAfter(2 * 3_600_000)).length]).toEqual([0, 1]);
});

test("a run trims the log only of what is reconciled and older than the keep window", async () => {
  const world = await openWorld({ now: new Date().toJSON() });
  await world.send(click(POST));
  await world.reconcile();
  expect(await world.stores.log.ranges("activity")).toEqual([{ firstOffset: 0, nextOffset: 2 }]);
  world.onNext("log.trim", async (trim, topic, cursor, arrivedBefore) => {
    await world.append(click(POST));
    return trim(topic, cursor, arrivedBefore + 8 * 86_400_000);
  });
  await world.reconcile();
  expect(await world.stores.log.ranges("activity")).toEqual([{ firstOffset: 3, nextOffset: 4 }]);
});

test("events that each make a row of their own are divided more finely than as many on one subject", async () => {
  async function statementsFor(subjectOf) {
    const world = await openWorld();
    world.installation.engine.rowsPerStep = 100;
    await world.send(...times(60, (at) => click(subjectOf(at))));
    const deliver = vi.spyOn(DuckdbJob.prototype, "deliver");
    expect(await world.reconcile()).toMatchObject({ events: 60, drift: 0 });
    const { length } = deliver.mock.calls.filter(([sql]) => sql.includes("overflow"));
    deliver.mockRestore();
    return length;
  }
  expect([await statementsFor(() => "post:1"), await statementsFor((at) => `post:${at}`)]).toEqual([1, 6]);
});
