import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Outage } from "../../core/errors.ts";
import { ClickQueue } from "../../producers/spool/click-queue.ts";
import { activity } from "../../schemas/activity.ts";
import { AVRO_TYPES } from "../../schemas/avro.ts";
import { decodePack } from "../../schemas/spool/record-pack.ts";
import { Gauges } from "../../serving/health/gauges.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { MB, openSpool, SHIPPER } from "../support/spools.ts";
import { intercepted } from "../support/stores.ts";
import { times } from "../support/world.ts";

function openQueue({ maxSpoolBytes, ...options } = {}) {
  const { spool, folder } = openSpool(undefined, maxSpoolBytes);
  const refused = new Set();
  const refusing = intercepted(
    () => spool,
    (method, _, call) => {
      if (refused.has(method)) throw new Outage("spool-full", "full");
      return call();
    },
  );
  const queue = new ClickQueue({ spool: refusing, now: () => 7, syncFirst: false, ...options });
  const visit = (count) =>
    Promise.all(
      times(count, () => queue.add(activity({ kind: "tally", metric: "click", subject: "link:a", time: 0 }))),
    );
  const entries = async () => (await spool.claim(SHIPPER, 100 * MB, 0)).map(({ pack }) => decodePack(pack).records);
  const sequences = async () =>
    (await entries()).flat().map(({ value }) => AVRO_TYPES.activity.fromBuffer(value).sequence);
  return { spool, folder, refused, held: queue.held, visit, entries, sequences };
}

test("the clicks of one turn share one write", async () => {
  const { visit, entries } = openQueue();
  for (const count of [50, 3]) await visit(count);
  expect((await entries()).map(({ length }) => length)).toEqual([50, 3]);
});

test.each([false, true])("no later click overtakes those that are held (sync first: %s)", async (syncFirst) => {
  const { spool, refused, held, visit, sequences } = openQueue({ syncFirst });
  await visit(1);
  refused.add("append");
  for (const count of [1500, 1500, 5]) await visit(count);
  await expect(held.retry()).rejects.toMatchObject({ code: "spool-full" });
  expect(spool.shortfalls()).toMatchObject([{ held: 3005, lost: 0, from: 7, to: 7 }]);

  refused.clear();
  await visit(4);
  let [sent, isSpooled] = [3010, false];
  const retried = held.retry().then(() => (isSpooled = true));
  for (; !isSpooled; sent += 2) await visit(2);
  await retried;
  expect(await sequences()).toEqual(times(sent, (at) => at + 1));
  expect([held.count, held.lostInAll, spool.shortfalls()]).toEqual([0, 0, []]);
});

test("clicks beyond the memory for them are lost, and stay on record", async () => {
  const { spool, refused, held, visit, sequences } = openQueue({ maxHeldBytes: 1 });
  refused.add("append");
  for (const count of [1000, 7, 3]) await visit(count);
  refused.clear();
  await held.retry();
  await visit(1);
  expect([(await sequences()).length, held.lostInAll]).toEqual([1001, 10]);
  expect(spool.shortfalls()).toMatchObject([{ held: 0, lost: 10 }]);
});

test("the metrics count the clicks that were lost apart from those that are held", async () => {
  const { spool, refused, held, visit } = openQueue({ maxHeldBytes: 1 });
  const gauges = new Gauges({
    spool,
    heldClicks: held,
    maxSpoolBytes: 1,
    health: { troubles: () => [] },
    figuresOfAll: async () => [await gauges.ownFigures()],
  });
  refused.add("append");
  for (const count of [1000, 7]) await visit(count);
  const metrics = (await gauges.text()).match(/^tallyhouse_clicks_.*/gm);
  expect(metrics).toEqual(["tallyhouse_clicks_held 1000", "tallyhouse_clicks_dropped_total 7"]);
});

test("a loss that the disk would not even note is noted once it does", async () => {
  const { spool, refused, held, visit } = openQueue({ maxHeldBytes: 0 });
  refused.add("append").add("keepShortfall");
  await visit(2);
  await held.retry();
  expect(spool.shortfalls()).toEqual([]);
  refused.clear();
  await held.retry();
  expect(spool.shortfalls()).toMatchObject([{ held: 0, lost: 2 }]);
});

test("an edge that stops spools its held clicks beyond the spool's limit", async () => {
  const { spool, held, visit, sequences } = openQueue({ maxSpoolBytes: 1 });
  await visit(3);
  expect([held.count, await held.giveUp()]).toEqual([3, 0]);
  expect([await sequences(), spool.shortfalls()]).toEqual([[1, 2, 3], []]);
});

test("clicks whose sync fails afterwards are on record", async () => {
  const { spool, folder, visit } = openQueue();
  await visit(3);
  // The first sync of a segment is of its folder too.
  renameSync(join(folder, "segments"), join(folder, "gone"));
  await expect.poll(() => spool.shortfalls(), EVENTUALLY).toMatchObject([{ held: 0, lost: 3 }]);
});
