import { expect, test } from "vitest";
import { Audits } from "../../app/batch/audits.ts";
import { replay, replayDiff, replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { claim } from "../../app/commands-log.ts";
import { queryArchive } from "../../batch/sql/query-archive.ts";
import { createApiKey } from "../../core/access/api-keys.ts";
import { writeFloor } from "../../core/counts/floor.ts";
import { MAX_GENERATION, positionOf } from "../../schemas/log/position.ts";
import { Crash, click, like, openWorld, times, unlike } from "../support/world.ts";

const SUBJECTS = times(12, (index) => `post:${index}`);
const countsOf = (world) =>
  Promise.all(SUBJECTS.map(async (subject) => ({ ...(await world.read(subject)), asOf: undefined })));

test("an archive moves to another partition count with every count, key and metric, and an import resumes", async () => {
  const source = await openWorld({ partitions: 3 });
  const { key } = await createApiKey(source.installation, { name: "edge" });
  await claim(source.installation, "metric", "share", { kind: "tally" });
  await source.restart();
  // The likes tie in time, so that only their order decides.
  const eventsOf = (subject) => [
    click(subject, { id: "X" }),
    click(subject, { id: "X" }),
    like(subject, "a"),
    unlike(subject, "a"),
    unlike(subject, "b"),
    like(subject, "b"),
    { type: "share", subject },
  ];
  await source.send(...SUBJECTS.flatMap(eventsOf));
  await source.reconcile();

  const target = await openWorld({ partitions: 2 });
  let appends = 0;
  target.crashAt("log.append", (topic) => topic === "activity" && ++appends === 2);
  await expect(replayFrom(await target.foundation(), source.installation.archive)).rejects.toThrow(Crash);
  expect(await replayFrom(await target.foundation(), source.installation.archive)).toMatchObject({
    events: 6 * SUBJECTS.length,
  });

  await target.restart();
  expect(await countsOf(target)).toEqual(await countsOf(source));
  expect((await target.read("post:0")).counts).toMatchObject({
    click: { total: 1 },
    like: { total: 1 },
    share: { total: 1 },
  });
  expect(await target.installation.directory.findKey(key)).toMatchObject({ name: "edge" });
  expect(await verify(target.installation)).toMatchObject({ differences: 0 });
});

test("an installation with events of its own refuses another's archive", async () => {
  const [source, target] = [await openWorld(), await openWorld()];
  for (const world of [source, target]) await world.send(click("post:1"));
  await source.reconcile();
  await expect(replayFrom(await target.foundation(), source.installation.archive)).rejects.toMatchObject({
    code: "not-empty",
  });
  await target.process();
  expect(await target.total("post:1")).toBe(1);
});

test("the last generation counts exactly, and no topic is created after it", async () => {
  const world = await openWorld({ start: false });
  const floor = { position: positionOf(MAX_GENERATION - 1, 0), marks: new Map(), rederivedAt: 0 };
  await writeFloor(world.stores.history, 0, floor);
  await replay(await world.foundation());
  await world.restart();
  await world.send(...times(3, () => click("post:1")));
  await world.reconcile();
  expect(await world.stores.log.describe("activity")).toMatchObject({ generation: MAX_GENERATION });
  expect(await world.total("post:1")).toBe(3);

  await world.wipe("log");
  await expect(world.restart()).rejects.toMatchObject({ code: "generations-used-up" });
  expect(await world.stores.log.describe("activity")).toBeUndefined();
});

const replayInto = async (target, source) => replayFrom(await target.foundation(), source.installation.archive);

test("a second replay brings over only what came meanwhile, and every event keeps its arrival", async () => {
  const [source, target] = [
    await openWorld({ partitions: 2 }),
    await openWorld({ partitions: 3, now: "2024-03-09T00:00:00Z" }),
  ];
  const sql = "SELECT id, epoch_ms(arrived) AS arrived FROM counted ORDER BY id";
  async function arrivalsIn({ installation }) {
    const rows = [];
    await queryArchive(installation, {
      sql,
      timeZone: "UTC",
      timeoutMs: 60_000,
      onColumns() {},
      onRows: (page) => rows.push(...page),
    });
    return rows;
  }
  await source.send(...SUBJECTS.map((subject) => click(subject, { id: subject })), like("post:0", "a"));
  await source.reconcile();
  expect(await replayInto(target, source)).toMatchObject({ events: 13 });

  source.clock.time += 60_000;
  await source.send(click("post:0", { id: "post:0" }), click("post:1"), unlike("post:0", "a"));
  const { key } = await createApiKey(source.installation, { name: "late" });
  await source.reconcile();
  expect(await replayInto(target, source)).toMatchObject({ events: 2, drift: 0 });
  expect(await replayInto(target, source)).toMatchObject({ events: 0 });
  await target.restart();
  expect([await target.total("post:0"), await target.total("post:1"), await target.total("post:0", "like")]).toEqual([
    1, 2, 0,
  ]);
  expect(await target.installation.directory.findKey(key)).toMatchObject({ name: "late" });
  expect(await arrivalsIn(target)).toEqual(await arrivalsIn(source));
  expect(await verify(target.installation)).toMatchObject({ differences: 0 });
});

test("a second replay refuses a different archive, and one that somebody has been erased from", async () => {
  const [source, other, target] = [
    await openWorld(),
    await openWorld({ now: "2024-03-06T00:00:00Z" }),
    await openWorld(),
  ];
  for (const world of [source, other])
    await world.send(click("post:1", { actor: "ada" })).then(() => world.reconcile());
  await replayInto(target, source);
  await expect(replayInto(target, other)).rejects.toMatchObject({ code: "not-empty" });
  await new Audits(source.installation).erase("default", "ada", true);
  await expect(replayInto(target, source)).rejects.toMatchObject({ code: "source-rewritten" });
});

test("a preview shows what a replay would change, and writes to no store", async () => {
  const world = await openWorld({ partitions: 2 });
  await createApiKey(world.installation, { name: "edge" });
  await world.send(click("post:1"), like("post:1", "a"));
  await world.reconcile();
  await world.send(click("post:1"));
  expect(await replayDiff(world.installation)).toEqual({ events: 2, differences: 0, examples: [] });

  await world.wipe("history", "live", "cache");
  const foundation = await world.foundation();
  const writes = [
    "log.append",
    "history.put",
    "live.apply",
    "archive.createIfAbsent",
    "archive.replace",
    "archive.remove",
  ].map((call) => world.watch(call));
  expect((await replayDiff(foundation)).examples).toEqual(
    expect.arrayContaining([
      { subject: "post:1", value: "T click", served: 0, correct: 1 },
      expect.objectContaining({ value: "api-key", served: "missing" }),
    ]),
  );
  expect(writes.flat()).toEqual([]);
  await replay(foundation);
  expect(await replayDiff(foundation)).toMatchObject({ events: 3, differences: 0 });
});
