import { expect, test } from "vitest";
import { verify } from "../../app/batch/batch-runs.ts";
import { claim } from "../../app/commands-log.ts";
import { activity } from "../../schemas/activity.ts";
import { openApi } from "../support/api.ts";
import { times } from "../support/world.ts";

const spend = (subject, amount, more = {}) => ({ type: "spend", subject, amount, ...more });

async function openSums() {
  const api = await openApi();
  await claim(api.world.installation, "metric", "spend", { kind: "sum" });
  await api.world.installation.directory.refresh();
  return { ...api, ...(await api.as({ name: "test", scopes: ["admin"] })) };
}

test("amounts go through every read, live and reconciled", async () => {
  const { world, call } = await openSums();
  await world.send(
    spend("shop:1", 1999, { country: "DE", id: "a" }),
    spend("shop:1", 1999, { country: "DE", id: "a" }),
    spend("shop:1", -2500, { country: "FR" }),
    spend("shop:1", 0),
    spend("shop:1", 70, { bot: true }),
    spend("shop:2", 1e12),
  );
  for (const _ of ["live", "reconciled"]) {
    expect((await call("/v1/counts/shop:1")).counts.spend).toEqual({ total: -501, today: -501, history: 0, bots: 70 });
    expect((await call("/v1/counts/shop:1/series?metric=spend")).items.at(-1).count).toBe(-501);
    expect((await call("/v1/counts/shop:1/breakdown?metric=spend&by=country")).items).toEqual([
      { value: "DE", count: 1999 },
      { value: "FR", count: -2500 },
    ]);
    expect(await call("/v1/top?kind=shop&metric=spend")).toMatchObject({
      partial: false,
      items: [{ subject: "shop:2", count: 1e12 }],
    });
    expect((await call("/v1/analytics?metric=spend")).total).toBe(1e12 - 501);
    expect(await call("/v1/counts/shop:1/explain")).toMatchObject({
      matches: true,
      metrics: { spend: { received: 1568, duplicates: 1999, bots: 70, total: -501, served: -501 } },
    });
    expect(await world.reconcile()).toMatchObject({ drift: 0 });
  }
  expect((await call("/v1/retractions", { where: "amount < 0" })).changes).toEqual([
    { subject: "shop:1", metric: "spend", before: -501, after: 1999 },
  ]);
  expect(await world.total("shop:1", "spend")).toBe(1999);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("a total past 2^53 is partial, also once it is back, until a run has made it exact", async () => {
  const { world, call } = await openSums();
  await world.send(...times(9100, () => spend("shop:1", 1e12 - 1)));
  for (const _ of ["live", "reconciled"]) {
    for (const path of ["", "/series?metric=spend", "/breakdown?metric=spend&by=os", "/explain"]) {
      expect((await call(`/v1/counts/shop:1${path}`)).reasons, path).toEqual(["too-large"]);
    }
    for (const path of ["analytics?", "top?kind=shop&"])
      expect((await call(`/v1/${path}metric=spend`)).reasons).toEqual(["too-large"]);
    expect(await world.reconcile()).toMatchObject({ drift: 0 });
  }
  await world.send(...times(9099, () => spend("shop:1", 1 - 1e12)));
  expect((await world.read("shop:1")).reasons).toEqual(["too-large"]);
  expect(await call("/v1/analytics?metric=spend")).toMatchObject({ total: 1e12 - 1, partial: false });
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await world.total("shop:1", "spend")).toBe(1e12 - 1);
});

test("an event's amount is checked, whoever has written it", async () => {
  const { world, post, call } = await openSums();
  const bad = [
    spend("shop:1"),
    spend("shop:1", 1.5),
    spend("shop:1", 1e12 + 1),
    spend("shop:1", "1,000"),
    { ...spend("shop:1", 2), type: "click" },
  ];
  expect((await post(bad)).rejected.map(({ code }) => code)).toEqual([
    "missing-field",
    ...times(4, () => "invalid-field"),
  ]);
  const record = (kind, amount) =>
    activity({ kind, subject: "shop:1", metric: "spend", time: world.clock.time, amount });
  await world.installation.producer.send([record("tally", 2), record("sum", -1e13)]);
  expect((await call("/v1/dead-letters")).items).toHaveLength(2);
});
