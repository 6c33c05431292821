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
import type { Expected } from "../traffic.ts";

const DAYS = 100;
const [LONG, SHORT] = [`a night, on ${DAYS} days`, "a night, on 1 day"];

export interface History {
  env: Environment;
  expected: Expected;
}

/** The long history has `events` in all, clicks and likes. Each round adds its day to that, and to a new short one. */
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

  const long = await withHistory(1, DAYS);
  let today = DAYS;
  await inRounds(bench, { [LONG]: [SHORT] }, async () => {
    const short = await withHistory(today, today++);
    return { [LONG]: await measureNight(long, day(today)), [SHORT]: await measureNight(short, day(today)) };
  });
}

/** Adds a day, counts it live, and times the scheduled run with its check of old history. */
export async function measureNight({ env, expected }: History, day: Filling): Promise<Figures> {
  await fillLog(env, day, expected);
  await runStage(env, "live");
  const figures = await stageFigures(env, "night", day.events);
  await checkCountsOf(env, expected);
  return figures;
}
