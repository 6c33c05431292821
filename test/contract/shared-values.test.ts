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
