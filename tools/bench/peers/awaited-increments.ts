import { Redis } from "ioredis";
import type { Environment } from "../../../app/settings/variables.ts";
import { checkTotals } from "../check-counts.ts";
import { type Figures, secondsOf } from "../rounds.ts";
import { type Expected, madeUpEvents, type Traffic } from "../traffic.ts";

const EVENTS = 30_000;

/** The plain way: one `HINCRBY` for each event, and the next once it is answered. The events are already in memory. */
export async function countWithIncrements(env: Environment, traffic: Traffic): Promise<Figures> {
  const expected: Expected = new Map();
  const events = [...madeUpEvents({ ...traffic, events: EVENTS }, expected)].flat();
  const key = `${env.TALLYHOUSE_NAMESPACE}-increments`;
  const redis = new Redis(env.TALLYHOUSE_REDIS_URL as string);
  try {
    const seconds = await secondsOf(async () => {
      for (const { subject } of events) await redis.hincrby(key, subject, 1);
    });
    const totals = Object.entries(await redis.hgetall(key));
    checkTotals(
      "HINCRBY",
      totals.map(([subject, count]) => [subject, Number(count)]),
      expected,
    );
    return { perSecond: EVENTS / seconds };
  } finally {
    redis.disconnect();
  }
}
