import { expect, test } from "vitest";
import { EVENTUALLY } from "../support/run-cli.ts";
import { collect, sharedStores } from "../support/stores.ts";

const { cache, presence } = await sharedStores();

test("cached rows come back whole, and others are left out", async () => {
  const rows = new Map([
    ["a", { floorSeen: 2 ** 52 + 1, stamp: 7, value: "some text" }],
    ["b", { floorSeen: 1, stamp: 0, value: "" }],
  ]);
  await cache.set(0, rows);
  expect(await cache.get(0, ["none", "a", "other", "b"])).toEqual(rows);
  expect(await cache.peek(0, ["a", "b", "none"])).toEqual(rows);
  expect([(await collect(cache.rowNames(0))).sort(), await collect(cache.rowNames(1))]).toEqual([["a", "b"], []]);
});

test("a worker is listed until it leaves or its word runs out", async () => {
  await presence.announce("stage", "b", 600_000);
  await presence.announce("stage", "a", 600_000);
  await presence.announce("stage", "brief", 50);
  await presence.announce("another", "c", 600_000);
  await expect.poll(() => presence.workers("stage"), EVENTUALLY).toEqual(["a", "b"]);
  await presence.leave("stage", "a");
  expect(await presence.workers("stage")).toEqual(["b"]);
});
