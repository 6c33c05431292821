import { reconcile } from "../../../app/batch/batch-runs.ts";
import { install } from "../../../app/installation.ts";
import type { Environment } from "../../../app/settings/variables.ts";
import { archiveAll } from "../../../batch/archive/whole-log.ts";
import { DAY_MS } from "../../../core/limits.ts";
import { checkCountsOf } from "../check-counts.ts";
import { type Filling, fillLog, sendTraffic } from "../fill-log.ts";
import { withStores } from "../open.ts";
import { type Bench, type Figures, inRounds } from "../rounds.ts";
import { runStage, stageFigures } from "../stages.ts";
import { type Expected, madeUpEvents } from "../traffic.ts";

const DAYS = 100;
const [LONG, ALL_READ, SHORT] = [
  `a night, on ${DAYS} days`,
  `on ${DAYS} days, every subject read`,
  "a night, on 1 day",
];

interface History {
  env: Environment;
  expected: Expected;
}

/**
 * The long history has `events` in all, clicks and likes. Each round adds its day to that, and to a new short one. A run
 * also checks what was read since the last, so both have the day's subjects read, and then the long one all of its own.
 */
export async function measureNightly(bench: Bench): Promise<void> {
  const events = Math.ceil(bench.events / DAYS);
  const firstEnd = Date.now() - (DAYS + 2 * bench.rounds) * DAY_MS;
  const day = (number: number): Filling => {
    const endsAt = firstEnd + number * DAY_MS;
    return { events, subjects: bench.subjects, endsAt, seed: number, hasLikes: true, hasBreakdowns: true };
  };

  async function withHistory(firstDay: number, lastDay: number): Promise<History> {
    const [env, expected] = [bench.installation(), new Map()];
    await withStores(env, async (foundation) => {
      const installation = await install(foundation);
      for (let number = firstDay; number <= lastDay; number++) {
        await sendTraffic(installation, day(number), expected);
        await archiveAll(installation);
      }
      await reconcile(installation, { full: true });
    });
    return { env, expected };
  }

  async function night(number: number, { env, expected }: History, readsAll = false): Promise<Figures> {
    await fillLog(env, day(number), expected);
    await runStage(env, "live");
    const ofDay = new Set([...madeUpEvents(day(number), new Map())].flat().map(({ subject }) => subject));
    const read = new Map([...expected].filter(([subject]) => readsAll || ofDay.has(subject)));
    await checkCountsOf(env, read);
    const figures = await stageFigures(env, "reconcile", events);
    await checkCountsOf(env, read);
    return figures;
  }

  const long = await withHistory(1, DAYS);
  let today = DAYS;
  for (const name of [LONG, ALL_READ]) {
    await inRounds(bench, { [name]: [SHORT] }, async () => {
      const short = await withHistory(today, today++);
      return { [name]: await night(today, long, name === ALL_READ), [SHORT]: await night(today, short) };
    });
  }
}
