import { expect, test } from "vitest";
import { replay, replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { claim } from "../../app/commands-log.ts";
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
