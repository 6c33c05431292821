import { expect, onTestFinished, test } from "vitest";
import { CountProcessor } from "../../processors/counts/count-processor.ts";
import { memberRow } from "../../schemas/counts/rows.ts";
import { restartKey } from "../../schemas/history-keys.ts";
import { Crash, click, like, openWorld, unlike } from "../support/world.ts";

/** For each rule of the protocol, the shortest history that goes wrong without it. */

const POST = "post:1";
const likes = (world) => world.total(POST, "like");
const isFloor = (rows) => rows.some(({ key }) => key.endsWith("-floor"));

function processorOf(world) {
  const processor = new CountProcessor(world.installation);
  onTestFinished(() => processor.close());
  return () => processor.step([0], 0);
}

/** Leaves rows published at a cut, and the floor where it was. */
async function dieBeforeFloor(world, run = () => world.reconcile()) {
  world.crashAt("history.put", isFloor);
  await expect(run()).rejects.toThrow(Crash);
}

test("a processor does not decide from a live state that is not at its checkpoint", async () => {
  const world = await openWorld();
  await world.process();
  const rollBack = await world.wipe("live");
  const step = processorOf(world);
  await world.append(like(POST, "a"));
  await step();
  await world.append(unlike(POST, "a"));
  // The look-up sees a state from before the like, and live is back at the checkpoint by the time of the write.
  world.onNext("live.read", async (lookUp) => {
    const caughtUp = world.backing.live;
    rollBack();
    const view = await lookUp();
    world.backing.live = caughtUp;
    return view;
  });
  await step();
  await world.process();
  expect(await likes(world)).toBe(0);
});

test("an idle processor notices within a second that live was wiped", async () => {
  const world = await openWorld();
  const step = processorOf(world);
  await world.append(click(POST));
  await step();
  await world.wipe("live", "cache");
  world.clock.time += 1000;
  await step();
  await step();
  expect(await world.total(POST)).toBe(1);
});

test("an empty live store restarts from history's floor, and is partial until it reaches the log's end", async () => {
  const world = await openWorld({ env: { TALLYHOUSE_KEEP_LOG_DAYS: "0" } });
  await world.send(click(POST));
  world.onNext("log.trim", (trim, topic, cursor) => trim(topic, cursor, Number.POSITIVE_INFINITY));
  await world.reconcile();
  await world.send(click(POST));
  await world.wipe("live", "cache");
  expect(await world.total(POST)).toEqual({ total: 1, reasons: ["catching-up"] });
  world.crashAt("live.apply");
  await expect(world.process()).rejects.toThrow(Crash);
  expect(await world.total(POST)).toEqual({ total: 1, reasons: ["catching-up"] });
  await world.process();
  expect(await world.total(POST)).toBe(2);
});

test("a wiped live store gets the producer marks back, and still drops a late resend", async () => {
  const world = await openWorld();
  world.crashAt("spool.release");
  await expect(world.append(click(POST))).rejects.toThrow(Crash);
  await world.reconcile({ shipper: { async drain() {} } });
  await world.wipe("live", "cache");
  await world.process();
  expect((await world.stores.log.ranges("activity"))[0].nextOffset).toBe(3);
  expect(await world.total(POST)).toBe(1);
});

test("a toggle decided without history is partial, never negative, and looked up again next time", async () => {
  const world = await openWorld();
  await world.send(like(POST, "a", "2024-03-05T11:00:00Z"));
  await world.reconcile();
  await world.process();
  const endOutage = world.cutOff("history.get");
  await world.send(like(POST, "a", "2024-03-05T09:00:00Z"));
  endOutage();
  expect(await likes(world)).toEqual({ total: 2, reasons: ["toggle-unsure"] });

  // This word comes after the cut, so it outlives the epoch that is flagged. It loses to the first like.
  world.onNext("history.put", (publish) => world.send(unlike(POST, "a", "2024-03-05T10:00:00Z")).then(() => publish()));
  await world.reconcile();
  expect(await likes(world)).toBe(1);
});

test("a total is not served below zero when history is out of reach", async () => {
  const world = await openWorld();
  await world.send(like(POST, "a"));
  await world.reconcile();
  await world.send(unlike(POST, "a"));
  world.cutOff("history.get");
  expect(await likes(world)).toEqual({ total: 0, reasons: ["history-unavailable"] });
});

test("a toggle decided from a member row that is ahead of the processor is partial", async () => {
  const world = await openWorld();
  await world.process();
  await world.append(like(POST, "a"));
  world.onNext(
    "history.put",
    (put, rows) => put(rows.filter(({ key }) => key.includes("\tM\t"))).then(() => Promise.reject(new Crash())),
    (rows) => rows.some(({ key }) => key.includes(POST)),
  );
  await expect(world.reconcileAheadOfLive()).rejects.toThrow(Crash);
  await world.process();
  expect(await likes(world)).toEqual({ total: 1, reasons: ["toggle-unsure"] });
  await world.reconcile();
  expect(await likes(world)).toBe(1);
});

test("reconcile waits for the processor, so that its rows make no toggle unsure", async () => {
  const world = await openWorld();
  await world.process();
  await world.append(like(POST, "a"));
  await dieBeforeFloor(world);
  await world.process();
  expect(await likes(world)).toBe(1);
});

test("a read and a later run both add only the events after a row's own cut", async () => {
  const world = await openWorld();
  await world.send(click(POST), like(POST, "a"));
  await dieBeforeFloor(world);
  await world.send(click(POST));
  expect([await world.total(POST), await likes(world)]).toEqual([2, 1]);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect([await world.total(POST), await likes(world)]).toEqual([2, 1]);
});

test("a slow run cannot take a row or the floor back to its older cut", async () => {
  const world = await openWorld();
  await world.send(click(POST));
  world.onNext("history.put", async (publishLate) => {
    await world.send(click(POST));
    await world.reconcile();
    await world.send(click(POST));
    return publishLate();
  });
  await world.reconcile();
  expect(await world.total(POST)).toBe(3);
  await world.wipe("live", "cache");
  await world.process();
  expect(await world.total(POST)).toBe(3);
});

test("a row whose value comes out unchanged is still guarded against a slow run", async () => {
  const world = await openWorld();
  await world.send(like(POST, "a"));
  world.onNext("history.put", async (publishLate) => {
    await world.send(unlike(POST, "a"));
    await world.reconcile();
    return publishLate();
  });
  await world.reconcile();
  expect(await likes(world)).toBe(0);
});

test.each([
  ["history", "history.put", isFloor],
  ["history's restart row", "history.put", (rows) => rows[0]?.key === restartKey(0)],
  ["live", "live.raiseFloor", undefined],
])("a run that dies as the floor moves in %s leaves exact answers", async (_, storeCall, isTheCall) => {
  const world = await openWorld();
  await world.send(click(POST));
  world.crashAt(storeCall, isTheCall);
  await expect(world.reconcile()).rejects.toThrow(Crash);
  await world.process();
  expect(await world.total(POST)).toBe(1);
});

test("the floor carries a lagging checkpoint with it", async () => {
  const world = await openWorld();
  await world.process();
  await world.append(click(POST));
  await world.reconcileAheadOfLive();
  await world.send(click(POST));
  expect(await world.total(POST)).toBe(2);
});

test("a cached row is exact only until the floor passes the one that its read began under", async () => {
  const world = await openWorld();
  await world.send(click(POST));
  // The fill of the cache is overtaken by a whole run.
  world.onNext("cache.set", (fill) => world.reconcile().then(() => fill()));
  expect(await world.total(POST)).toBe(1);
  const endOutage = world.cutOff("history.get");
  expect(await world.total(POST)).toEqual({ total: 0, reasons: ["history-unavailable"] });
  endOutage();
  expect(await world.total(POST)).toBe(1);
});

test("a read does not share a fetch that began under a lower floor", async () => {
  const world = await openWorld();
  await world.send(click(POST));
  let later;
  world.onNext("history.get", async (fetch) => {
    const stale = await fetch();
    await world.reconcile();
    later = world.total(POST);
    await new Promise(setImmediate);
    return stale;
  });
  expect([await world.total(POST), await later]).toEqual([1, 1]);
});

test("without its floor row, history is missing and not zero", async () => {
  const world = await openWorld();
  await world.send(click(POST));
  await world.reconcile();
  await world.wipe("history");
  expect(await world.total(POST)).toEqual({ total: 0, reasons: ["history-missing"] });
  await world.restart();
  expect(await world.total(POST)).toEqual({ total: 0, reasons: ["history-missing"] });
  await world.reconcile();
  expect(await world.total(POST)).toBe(1);
});

test("a history that is wiped during a run gets no floor from it", async () => {
  const world = await openWorld();
  await world.send(click(POST));
  world.onNext(
    "history.put",
    (publish) => publish().then(() => world.wipe("history")),
    (rows) => rows.some(({ key }) => key.includes(POST)),
  );
  await expect(world.reconcile()).rejects.toMatchObject({ code: "history-missing" });
  expect(await world.total(POST)).toEqual({ total: 1, reasons: ["history-missing"] });
});

test("when a member was turned on is not served as exact after words that were taken without history", async () => {
  const world = await openWorld();
  const at = (hour) => `2024-03-05T0${hour}:00:00Z`;
  const row = memberRow(POST, "like", "a");
  const read = async () => (await world.installation.rows.read([row])).get(row);
  await world.send(like(POST, "a", at(1)));
  await world.reconcile();
  const endOutage = world.cutOff("history.get");
  await world.send(unlike(POST, "a", at(2)), like(POST, "a", at(3)));
  endOutage();
  world.onNext(
    "history.put",
    (publish) => world.send(like(POST, "a", at(4))).then(() => publish()),
    (rows) => rows.some(({ key }) => key.endsWith(row)),
  );
  await world.reconcile();
  expect([await likes(world), (await read()).reasons]).toEqual([1, ["toggle-unsure"]]);
  await world.reconcile();
  expect(await read()).toMatchObject({ onSince: Date.parse(at(3)), reasons: [] });
});
