import { expect, test } from "vitest";
import { acceptGaps } from "../../app/batch/accept-gaps.ts";
import { replay } from "../../app/batch/batch-runs.ts";
import { inspect } from "../../app/status/inspect.ts";
import { reportLosses } from "../../core/counts/lost-clicks.ts";
import { openApi } from "../support/api.ts";
import { stack, tempDir } from "../support/environment.ts";
import { EVENTUALLY } from "../support/run-cli.ts";

const HOLDING = expect.stringContaining("clicks wait in its memory");
const LOST = expect.stringMatching(/^Up to 3 clicks between .* `tallyhouse accept-gaps`/);

async function edgeWithoutRoom() {
  const api = await openApi();
  await api.shorten({ alias: "x" });
  const makeRoom = api.world.cutOff("spool.append");
  for (const _ of [1, 2, 3]) expect(await api.visit("x")).toMatchObject({ status: 302 });
  return { ...api, makeRoom };
}

/** On a cluster, as seen from another data folder. */
async function statusProblems({ settings, options }) {
  const { ok, problems } = await inspect({ ...settings, ...(stack && { dataDir: tempDir() }) }, options.now);
  const ofClicks = problems.filter((problem) => problem.includes("clicks"));
  if (ofClicks.length > 0) expect(ok).toBe(false);
  return ofClicks;
}

test("clicks that find no room fail status while they wait, and are counted once there is room", async () => {
  const { world, raw, makeRoom } = await edgeWithoutRoom();
  const metrics = async () => (await (await raw("GET", "/metrics")).text()).match(/^tallyhouse_clicks_.*/gm);
  expect(await metrics()).toEqual(["tallyhouse_clicks_held 3", "tallyhouse_clicks_dropped_total 0"]);
  await expect.poll(() => statusProblems(world), EVENTUALLY).toEqual([HOLDING]);
  makeRoom();
  await expect.poll(() => world.total("link:x"), EVENTUALLY).toBe(3);
  await expect.poll(() => statusProblems(world), EVENTUALLY).toEqual([]);
});

test("those that an edge stops with fail status, through a wipe of history, until they are accepted", async () => {
  const { world, stop, makeRoom } = await edgeWithoutRoom();
  await stop();
  makeRoom();
  expect((await inspect(world.settings, world.options.now)).problems).toContainEqual(LOST);
  await reportLosses(world.installation);
  expect(world.stores.spool.shortfalls()).toEqual([]);
  await expect.poll(() => statusProblems(world), EVENTUALLY).toEqual([LOST]);

  await world.wipe("history");
  await replay(await world.foundation());
  await world.restart();
  const { as } = await openApi({ world });
  const problems = async () => (await admin.call("/v1/pipeline")).problems;
  const admin = await as({ name: "admin", scopes: ["admin"] });
  expect(await problems()).toEqual([LOST]);
  expect(await acceptGaps(world.installation, false)).toMatchObject({ lostClicks: 3, events: 0 });
  expect(await problems()).toEqual([]);
});
