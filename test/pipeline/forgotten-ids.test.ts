import { expect, test } from "vitest";
import { verify } from "../../app/batch/batch-runs.ts";
import { activity } from "../../schemas/activity.ts";
import { click, like, openWorld, times, unlike } from "../support/world.ts";

const [POST, OTHER] = ["post:1", "post:2"];
const HOUR = 3_600_000;
const NOW = Date.parse("2024-03-05T12:00:00Z");
const unsure = (total) => ({ total, reasons: ["event-unsure"] });
const sent = (id, time = NOW, subject = POST) => click(subject, { id, time });

async function forgetWindows(world) {
  for (const _ of times(2, Number)) {
    world.clock.time += HOUR;
    await world.process();
  }
}

test("an id that has left both windows is not counted again, and marks no other subject or day", async () => {
  const world = await openWorld();
  await world.send(sent("X"));
  await forgetWindows(world);
  await world.send(sent("Y"), sent("X", NOW - 72 * HOUR), sent("X", NOW, OTHER));
  expect(await world.total(POST)).toBe(3);
  await world.send(sent("X", NOW + 1));
  expect([await world.total(POST), await world.total(OTHER)]).toEqual([unsure(3), 1]);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await world.total(POST)).toBe(3);
});

test("past the cap of a window and the budget, only times near the lost ids are marked", async () => {
  const world = await openWorld();
  world.installation.idLimits = { perWindow: 10, fingerprints: 40 };
  const day = (days) => NOW - (400 - 4 * days) * 24 * HOUR;
  for (const days of times(10, Number))
    await world.send(...times(10, (id) => sent(`${days}.${id}`, day(days), "post:0")));
  await world.send(sent("new", day(6)));
  expect(await world.total(POST)).toBe(1);
  await world.send(sent("0.0", day(0), "post:0"), sent("new", day(0), OTHER));
  expect([await world.total("post:0"), await world.total(OTHER)]).toEqual([unsure(101), unsure(1)]);
  await world.reconcile();
  expect(await world.total("post:0")).toBe(100);
});

test("after a wipe the ids are read again from the log, and those that it no longer has mark by their times", async () => {
  const world = await openWorld();
  await world.send(sent("X"));
  await world.reconcile();
  await world.wipe("live", "cache");
  await world.send(sent("X"), sent("X", NOW, OTHER));
  expect([await world.total(POST), await world.total(OTHER)]).toEqual([unsure(1), 1]);

  await world.reconcile();
  const [{ nextOffset: offset }] = await world.stores.log.ranges("activity");
  await world.stores.log.trim("activity", { partition: 0, offset }, 2 ** 47);
  await world.wipe("live", "cache");
  await world.send(sent("X"), sent("X", NOW - 25 * HOUR, OTHER));
  expect([await world.total(POST), await world.total(OTHER)]).toEqual([unsure(2), 2]);
});

test("an id with more times than are kept marks its subject when one between them comes again", async () => {
  const world = await openWorld();
  const all = times(12, (index) => sent("X", NOW - index * 72 * HOUR));
  await world.send(...all);
  expect(await world.total(POST)).toBe(12);
  await world.send(all[1]);
  expect(await world.total(POST)).toEqual(unsure(13));
});

test("a word that may be a resend leaves its member unsure even beyond the next cut", async () => {
  const world = await openWorld();
  await world.send(like(POST, "a", NOW, { id: "X" }), unlike(POST, "a", NOW));
  await forgetWindows(world);
  await world.send(like(POST, "a", NOW, { id: "X" }));
  world.onNext(
    "history.put",
    (publish) => world.send(like(POST, "a", NOW + 1)).then(() => publish()),
    (rows) => rows.some(({ key }) => key.includes(POST)),
  );
  await world.reconcile();
  expect(await world.total(POST, "like")).toMatchObject({ reasons: ["toggle-unsure"] });
  await world.reconcile();
  expect(await world.total(POST, "like")).toBe(1);
});

test("a shipment that is repeated after its producer was forgotten marks its subjects", async () => {
  const world = await openWorld();
  const { log, codec } = world.installation;
  const record = activity({ kind: "tally", metric: "click", subject: POST, time: NOW, producer: "edge", sequence: 1 });
  const value = await codec.encode("activity", record);
  const ship = () => log.append("activity", new Map([[0, [{ key: POST, value }]]]));
  await ship();
  world.clock.time = Date.now() + 100 * 24 * HOUR;
  await world.reconcile();
  await ship();
  await world.process();
  expect(await world.total(POST)).toEqual(unsure(2));
  await world.reconcile();
  expect([await world.total(POST), (await verify(world.installation)).differences]).toEqual([1, 0]);
});
