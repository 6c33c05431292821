import { expect, test } from "vitest";
import { catchUpFeeds } from "../../app/catch-up.ts";
import { openApi } from "../support/api.ts";
import { click } from "../support/world.ts";

const READS = [
  "counts/post:1",
  "counts/post:1/series",
  "counts/post:1/breakdown?by=country",
  "counts/post:1/visitors",
  "top?kind=post",
  "subjects/post:1/likes",
  "subjects/post:1/likes/ada",
  "users/ada/feed",
  "users/ada",
];

test("every answer is partial once its asOf is more than 30 s from the clock, either way", async () => {
  const { world, call } = await openApi({ roles: ["api"] });
  const start = world.clock.time;
  const catchUp = () => Promise.all([world.process(), catchUpFeeds(world.installation)]);
  await catchUp();
  await world.append(click("post:1"));
  for (const [away, reasons] of [
    [30_000, []],
    [30_001, ["behind"]],
    [-30_001, ["behind"]],
  ]) {
    world.clock.time = start + away;
    for (const path of READS) expect((await call(`/v1/${path}`)).reasons, `${path} ${away}`).toEqual(reasons);
  }
  await catchUp();
  expect(await world.total("post:1")).toBe(1);
});

test("what a stage left out while its clock was days ahead is marked, until the next reconcile brings it back", async () => {
  const { world, call } = await openApi({ roles: ["api"] });
  const answers = async () => {
    await Promise.all([world.process(), catchUpFeeds(world.installation)]);
    const [{ counts, reasons }, top] = [await call("/v1/counts/post:1"), await call("/v1/top?kind=post")];
    const leaders = top.items.map(({ subject }) => subject);
    return [reasons[0] ?? counts.click.today, top.reasons[0] ?? leaders];
  };
  await world.append(click("post:1"));
  for (const [stage, marked] of [
    [() => world.process(), [1, "clock-ahead"]],
    [() => world.reconcile({ full: true }), ["clock-ahead", "clock-ahead"]],
  ]) {
    world.setTime("2024-03-15T12:00:00Z");
    await stage();
    world.setTime("2024-03-05T12:00:00Z");
    expect(await answers()).toEqual(marked);
    await world.reconcile();
    expect(await answers()).toEqual([1, ["post:1"]]);
  }
});
