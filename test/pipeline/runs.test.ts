import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Audits } from "../../app/batch/audits.ts";
import { inspect } from "../../app/status/inspect.ts";
import { applyCorrections } from "../../batch/corrections/settle.ts";
import { planNightly } from "../../batch/reconcile/plans.ts";
import { reconcilePartition } from "../../batch/reconcile/reconcile.ts";
import { describeStatus } from "../../cli/commands/status.ts";
import { totalsRow } from "../../schemas/counts/rows.ts";
import { floorKey, rowKey } from "../../schemas/history-keys.ts";
import { openApi } from "../support/api.ts";
import { Crash, click, openWorld } from "../support/world.ts";

const POST = "post:1";
const runsOf = (world) => new Audits(world.installation).runs({ skipped: 0, limit: 9 });
const crashAtRow = (world, wanted) => world.crashAt("history.put", (rows) => rows.some(({ key }) => key === wanted));

test("a run that dies as it moves a floor is unfinished, wherever it is shown", async () => {
  const world = await openWorld({ partitions: 4 });
  await world.send(click(POST));
  crashAtRow(world, floorKey(3));
  await expect(world.reconcile()).rejects.toThrow(Crash);

  const admin = await (await openApi({ world })).as({ name: "root", scopes: ["admin"] });
  const done = [{ partition: 0 }, { partition: 1 }, { partition: 2 }];
  expect((await admin.call("/v1/runs")).items).toMatchObject([
    { finished: false, planned: [0, 1, 2, 3], partitions: done },
  ]);
  expect((await admin.call("/v1/pipeline")).lastReconcile).toMatchObject({ finished: false });
  expect(describeStatus(await inspect(world.settings, world.options.now))).toMatch(/Last reconcile: .*unfinished/);
});

test("a nightly run is finished with its last job, and a correction's with its own partitions", async () => {
  const world = await openWorld({ partitions: 2 });
  for (const job of await planNightly(world.installation)) {
    expect(await runsOf(world)).toMatchObject([{ finished: false, planned: [0, 1] }]);
    await reconcilePartition(world.installation, job);
  }
  world.setTime("2024-03-05T13:00:00Z");
  await applyCorrections(world.installation, [1]);
  expect(await runsOf(world)).toMatchObject([
    { finished: true, planned: [1] },
    { finished: true, planned: [0, 1] },
  ]);
});

test.each([
  ["before", rowKey(0, totalsRow("post:ghost"))],
  ["after", floorKey(0)],
])("drift is reported once by a job that died %s correcting it, and was tried again", async (_, key) => {
  const world = await openWorld();
  await world.send(click(POST));
  await world.reconcile();
  const { floor } = (await world.stores.live.read(0, {})).state;
  const ghost = { key: rowKey(0, totalsRow("post:ghost")), stamp: floor, value: '{"v":1,"cells":{"view":5}}' };
  await world.stores.history.put([ghost]);
  world.setTime("2024-03-05T13:00:00Z");

  const [job] = await planNightly(world.installation);
  const run = () => new Audits(world.installation).run(job.run);
  crashAtRow(world, key);
  await expect(reconcilePartition(world.installation, job)).rejects.toThrow(Crash);
  const attempts = [{ partition: 0, corrections: [{ subject: "post:ghost", served: 5, correct: 0 }] }];
  expect(await run()).toMatchObject({ finished: false, drift: 1, partitions: [], attempts });
  await reconcilePartition(world.installation, job);
  expect(await run()).toMatchObject({ finished: true, drift: 1, attempts });
});

test("a run without a plan is finished if it did every partition, and otherwise not known to be", async () => {
  const world = await openWorld({ partitions: 2 });
  const { run } = await world.reconcile();
  const folder = join(world.settings.archiveDir, "_reports", run);
  for (const name of readdirSync(folder)) if (!name.endsWith(".json")) rmSync(join(folder, name));
  expect(await runsOf(world)).toMatchObject([{ finished: true, planned: null }]);
  rmSync(join(folder, "1.json"));
  expect(await runsOf(world)).toMatchObject([{ finished: null, planned: null }]);
});
