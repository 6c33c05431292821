import { expect, test } from "vitest";
import { EVENTUALLY } from "../support/run-cli.ts";
import { sharedStores } from "../support/stores.ts";
import { times } from "../support/world.ts";

const { shared } = await sharedStores();
const LONG = 600_000;

test("additions at once each get their own sum", async () => {
  const sums = await Promise.all(times(20, () => shared.add("counter", 2, LONG)));
  expect(sums.sort((a, b) => a - b)).toEqual(times(20, (index) => 2 + 2 * index));
  expect([await shared.add("counter", -5, LONG), await shared.add("other", 1, LONG)]).toEqual([35, 1]);
});

test("the first offer stands until its own time is up", async () => {
  expect([await shared.offer("kept", "a", LONG), await shared.offer("kept", "b", 1)]).toEqual(["a", "a"]);
  await shared.offer("brief", "a", 50);
  await expect.poll(() => shared.offer("brief", "b", LONG), EVENTUALLY).toBe("b");
  expect(await shared.offer("kept", "c", LONG)).toBe("a");
});

test("a holder has one share of a counter however often it is set, and none beyond the limit", async () => {
  const set = (holder, amount) => shared.setShare("quota", { holder, amount, limit: 10, keepMs: LONG }, LONG);
  await shared.add("quota", 1, LONG);
  expect(await Promise.all(times(5, () => set("a", 6)))).toEqual(Array(5).fill(1));
  expect([await set("b", 4), await set("a", 2), await set("b", 7)]).toEqual([7, 1, 3]);
  expect(await shared.add("quota", 0, LONG)).toBe(10);
});

test("a time never goes back, unless it was too far ahead", async () => {
  const [start, given] = [1_700_000_000_000, []];
  for (const by of [0, -3000, 5, 2 * LONG, 9]) given.push((await shared.advance("time", start + by, LONG)) - start);
  expect(given).toEqual([0, 0, 5, 2 * LONG, 9]);
});
