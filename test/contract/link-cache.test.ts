import { expect, test } from "vitest";
import { positionOf } from "../../schemas/log/position.ts";
import { stack } from "../support/environment.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { sharedStores } from "../support/stores.ts";

const { linkCache } = await sharedStores();

/** Each test has positions of its own, above those before it. */
let generation = 0;
function begin() {
  generation++;
  const at = (offset) => positionOf(generation, offset);
  const row = (offset, value) => new Map([["ké y", { stamp: offset && at(offset), value }]]);
  const read = async (offset) => (await linkCache.get(["other", "ké y"], at(offset))).links.get("ké y")?.value;
  return { at, row, read, era: async () => (await linkCache.get([], at(0))).era };
}

/** The embedded cache keeps nothing, which the port allows. */
const kept = (value) => (stack ? value : undefined);

test("a published link replaces 'unknown', and no slower fill replaces it", async () => {
  const { at, row, read, era } = begin();
  const seen = await era();
  await linkCache.fill(seen, row(0, ""));
  await linkCache.publish(at(0), at(2), row(2, "new one"));
  await linkCache.fill(seen, row(0, ""));
  await linkCache.fill(seen, row(1, "old"));
  expect(await read(2)).toBe(kept("new one"));
});

test("a cache that has missed commands holds nothing, and takes no fill from before", async () => {
  const { at, row, read, era } = begin();
  const seen = await era();
  await linkCache.fill(seen, row(1, "old"));
  expect([await read(0), await read(5)]).toEqual([kept("old"), undefined]);
  await linkCache.fill(seen, row(1, "old"));
  expect(await read(5)).toBeUndefined();

  await linkCache.publish(at(5), at(6), row(6, "old"));
  await linkCache.publish(at(7), at(8), new Map());
  expect(await read(8)).toBeUndefined();
});

test("a processor that starts over brings back no old version", async () => {
  const { at, row, read } = begin();
  await linkCache.publish(at(0), at(9), new Map());
  await linkCache.publish(at(0), at(2), row(2, "old"));
  expect(await read(9)).toBeUndefined();
});

test("'unknown' is forgotten soon, however often it is read", async () => {
  const { row, read, era } = begin();
  await linkCache.fill(await era(), row(0, ""));
  await expect.poll(() => read(0), EVENTUALLY).toBeUndefined();
});

test("a link that is forgotten can be filled again", async () => {
  const { at, row, read, era } = begin();
  await linkCache.publish(at(0), at(1), row(1, "first"));
  expect(await read(1)).toBe(kept("first"));
  await linkCache.forget(["ké y", "other"]);
  expect(await read(1)).toBeUndefined();
  await linkCache.fill(await era(), row(1, "again"));
  expect(await read(1)).toBe(kept("again"));
});
