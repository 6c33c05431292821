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
