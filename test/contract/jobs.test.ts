import { expect, onTestFinished, test } from "vitest";
import { EVENTUALLY } from "../support/run-cli.ts";
import { newStores } from "../support/stores.ts";

test("the schedule plans a run, performs each of its jobs, and retries one that fails", async () => {
  const { stores } = await newStores();
  const planned = [0, 1].map((partition) => ({ run: "first", partition, full: partition === 1 }));
  const unplanned = [...planned];
  const done = [];
  let failures = 1;
  const nightly = {
    cron: "* * * * * *",
    timeZone: "UTC",
    atOnce: 1,
    plan: async () => unplanned.splice(0),
    async perform(job) {
      if (job.partition === 1 && failures-- > 0) throw new Error("once");
      done.push(job);
    },
  };
  const stop = new AbortController();
  const working = stores.jobs.work(nightly, stop.signal);
  onTestFinished(() => {
    stop.abort();
    return working;
  });
  await expect.poll(() => done, EVENTUALLY).toEqual(planned);
});

test("an errand runs after each call, never twice at once, and beside one that hangs", async () => {
  const { stores } = await newStores();
  const [started, ends] = [[], new Map()];
  const errands = await stores.jobs.openErrands(async (name) => {
    started.push(ends.has(name) ? `${name} twice at once` : name);
    await new Promise((resolve) => ends.set(name, resolve));
    ends.delete(name);
  });
  onTestFinished(() => {
    for (const end of ends.values()) end();
    return errands.close();
  });
  errands.call(["a"]);
  await expect.poll(() => started, EVENTUALLY).toEqual(["a"]);
  errands.call(["a", "a", "b"]);
  await expect.poll(() => started, EVENTUALLY).toEqual(["a", "b"]);
  ends.get("a")();
  await expect.poll(() => started, EVENTUALLY).toEqual(["a", "b", "a"]);
});
