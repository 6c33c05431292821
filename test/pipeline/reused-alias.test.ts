import { expect, test } from "vitest";
import { Audits } from "../../app/batch/audits.ts";
import { replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { openApi } from "../support/api.ts";
import { click, like, openWorld } from "../support/world.ts";

const DAY = 86_400_000;
const LINK = "link:x";

async function reused({ isLiked, now }) {
  const world = await openWorld({ partitions: 2, now });
  const api = await openApi({ world, settings: { ALIAS_REUSE_DAYS: "1" } });
  const { shorten, visit, send } = api;
  const heir = await api.as({ name: "heir" });
  const usedAt = world.clock.time;
  await shorten({ alias: "x" });
  await visit("x", { referer: "https://secret.example/" });
  if (isLiked) await send("PUT", `/v1/subjects/${LINK}/likes/ada`);
  await send("DELETE", "/v1/links/x");
  await world.reconcile();
  world.clock.time += DAY;
  expect(await heir.shorten({ alias: "x" })).toMatchObject({ status: 201 });
  await world.process();
  return { ...api, heir, usedAt };
}

test("the next owner of an alias sees none of the events and likers of the link before", async () => {
  const { world, heir, visit } = await reused({ isLiked: true });
  await visit("x");
  await heir.send("PUT", `/v1/subjects/${LINK}/likes/bob`);
  const seen = async () => {
    await world.process();
    const { items } = await heir.call(`/v1/subjects/${LINK}/events?from=2024-03-01`);
    const { counts, viewer } = await heir.call(`/v1/counts/${LINK}?viewer=ada`);
    return {
      events: items.filter(({ type }) => type !== "reset").map(({ type, actor, referrer }) => [type, actor, referrer]),
      likers: (await heir.call(`/v1/subjects/${LINK}/likes`)).items.map(({ actor }) => actor),
      ada: [
        viewer.like,
        (await heir.call(`/v1/subjects/${LINK}/likes/ada`)).on,
        (await heir.call("/v1/users/ada/likes")).items,
      ],
      likes: counts.like.total,
    };
  };
  const own = {
    events: [
      ["click", null, null],
      ["like", "bob", null],
    ],
    likers: ["bob"],
    ada: [false, false, []],
    likes: 1,
  };
  expect(await seen()).toEqual(own);
  await world.reconcile();
  expect([await seen(), await world.total(LINK, "like")]).toEqual([own, 1]);

  await world.send(like(LINK, "ada"));
  expect(await world.total(LINK, "like")).toBe(2);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
  expect(await new Audits(world.installation).explain(LINK)).toMatchObject({ matches: true });
});

test("late events of the link before count in no layer, however many runs lie between", async () => {
  const { world, visit, usedAt } = await reused({ isLiked: false });
  await visit("x");
  const totals = async (of) => [await of.total(LINK), await of.total(LINK, "like")];
  for (const full of [false, false, true]) {
    await world.send(click(LINK, { time: usedAt }), like(LINK, "ada", usedAt), click("link:y", { time: usedAt }));
    expect(await totals(world)).toEqual([1, 0]);
    expect(await world.reconcile({ full })).toMatchObject({ drift: 0 });
    expect(await totals(world)).toEqual([1, 0]);
  }
  expect(await world.total("link:y")).toBe(3);
  expect(await new Audits(world.installation).explain(LINK)).toMatchObject({
    matches: true,
    metrics: { click: { reset: 4 } },
  });
  const copy = await openWorld({ now: new Date(world.clock.time).toJSON() });
  await replayFrom(await copy.foundation(), world.installation.archive);
  expect(await totals(copy)).toEqual([1, 0]);
});

test("a late event that history is not there to judge marks its subject", async () => {
  const { world, usedAt } = await reused({ isLiked: false });
  await world.reconcile();
  const endOutage = world.cutOff("history.get");
  await world.send(click(LINK, { time: usedAt }));
  endOutage();
  expect(await world.total(LINK)).toEqual({ total: 1, reasons: ["event-unsure"] });
  await world.reconcile();
  expect(await world.total(LINK)).toBe(0);
});

test("a claim that was made while the clock was ahead shuts out none of its own link's clicks", async () => {
  // The claim is a day ahead of the real time, by which a broker stamps arrivals.
  const { world, visit } = await reused({ isLiked: false, now: new Date().toJSON() });
  for (const [at, full] of [false, true].entries()) {
    world.clock.time = Date.now();
    await visit("x");
    await world.process();
    expect(await world.total(LINK)).toBe(at + 1);
    expect(await world.reconcile({ full })).toMatchObject({ drift: 0 });
  }
  expect(await new Audits(world.installation).explain(LINK)).toMatchObject({ matches: true });
  const copy = await openWorld({ now: new Date(world.clock.time + 9 * DAY).toJSON() });
  await replayFrom(await copy.foundation(), world.installation.archive);
  expect(await copy.total(LINK)).toBe(2);
});
