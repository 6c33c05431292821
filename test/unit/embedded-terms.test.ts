import { expect, onTestFinished, test, vi } from "vitest";
import { DAY_MS, HOUR_MS } from "../../core/limits.ts";
import { stillRunning, termOf } from "../../infra/embedded/terms.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { newStores } from "../support/stores.ts";

async function withClockAhead(ms, task) {
  const now = Date.now;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
  await task();
  spy.mockRestore();
}

test("a worker that died with the clock an hour ahead loses its partitions", async () => {
  const { presence } = (await newStores()).stores;
  await withClockAhead(HOUR_MS, () => presence.announce("stage", "dead", 50));
  await presence.announce("stage", "alive", 600_000);
  await expect.poll(() => presence.workers("stage"), EVENTUALLY).toEqual(["alive"]);
});

test("a clock that is ahead neither ends a shared value nor prolongs one", async () => {
  const { shared } = (await newStores()).stores;
  await shared.add("quota", 5, DAY_MS);
  await withClockAhead(10 * DAY_MS, () => shared.offer("salt", "old", 50));
  expect(await shared.add("quota", 1, DAY_MS)).toBe(6);
  await expect.poll(() => shared.offer("salt", "new", DAY_MS), EVENTUALLY).toBe("new");
});

test("a clock that is ahead does not let a slow write bring a removed row back", async () => {
  const { history } = (await newStores()).stores;
  await history.remove([{ key: "erased", stamp: 5 }]);
  await withClockAhead(10 * DAY_MS, () => history.put([{ key: "other", stamp: 1, value: "x" }]));
  await history.put([{ key: "erased", stamp: 5, value: "x" }]);
  expect([...(await history.get(["erased", "other"])).keys()]).toEqual(["other"]);
});

test("a term from before the machine's start ends by the clock, or once the machine has been up as long", () => {
  const earlier = (forMs, leftMs) => ({
    until: Date.now() + leftMs,
    measured: { ...termOf(forMs).measured, boot: "another" },
  });
  const terms = [earlier(1e12, HOUR_MS), earlier(1e12, -1), earlier(1, HOUR_MS), { until: Date.now() + HOUR_MS }];
  expect(terms.map(stillRunning())).toEqual([true, false, false, true]);
});
