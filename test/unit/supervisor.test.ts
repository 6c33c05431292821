import { expect, onTestFinished, test } from "vitest";
import { Supervisor } from "../../app/server/supervisor.ts";
import { Halt, Outage, STORE_UNAVAILABLE } from "../../core/errors.ts";
import { HOUR_MS } from "../../core/limits.ts";
import { silentLogger } from "../support/environment.ts";

test("an hourly stage, or a part of one, is tried again soon if a store was away or it had halted, and otherwise at its turn", async () => {
  const supervisor = new Supervisor(silentLogger);
  onTestFinished(() => supervisor.stop());
  const steps = { whole: 0, parted: 0, halted: 0, costly: 0 };
  const hourly = (stage, step) => supervisor.repeat(stage, async () => step(++steps[stage] === 1), HOUR_MS);
  const away = new Outage(STORE_UNAVAILABLE, "away");

  hourly("costly", () => Promise.reject(new Outage("batch-memory", "too large")));
  hourly("whole", (isFirst) => isFirst && Promise.reject(away));
  hourly("parted", (isFirst) => supervisor.note("parted", isFirst ? away : undefined, "partition 0"));
  hourly("halted", (isFirst) =>
    supervisor.note("halted", isFirst ? new Halt("log-truncated", "") : undefined, "partition 0"),
  );

  await expect.poll(() => steps, { timeout: 20_000 }).toEqual({ whole: 2, parted: 2, halted: 2, costly: 1 });
  expect(supervisor.troubles().map(({ name }) => name)).toEqual(["costly"]);
});
