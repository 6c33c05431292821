import { execFile } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Environment } from "../../../app/settings/variables.ts";
import { copyToArchiveFile } from "../../../batch/archive/write-parquet.ts";
import { Engine, type Session } from "../../../batch/sql/engine.ts";
import { utcDay } from "../../../core/calendar.ts";
import { DAY_MS, HOUR_MS } from "../../../core/limits.ts";
import { sideBySide } from "../../../core/side-by-side.ts";
import { ARCHIVE_COLUMNS } from "../../../schemas/archive-columns.ts";
import { archiveFile } from "../../../schemas/archive-layout.ts";
import { allPartitions, partitionOf } from "../../../schemas/log/partitioner.ts";
import { CLI } from "../explain.ts";
import { type Bench, type Figures, inRounds, secondsOf } from "../rounds.ts";
import { archiveOf, runStage } from "../stages.ts";
import { countsIn, type Expected } from "../traffic.ts";
import { type History, measureNight } from "./nightly.ts";

const PARTITIONS = 2;
const CLICKS_PER_FILE = 10;
const EVENTS_A_NIGHT = 100_000;
const WORK = ["a night", "explain", "status"] as const;

/** An installation with a file for each partition and hour of `agedDays`, beside one with those of a day. */
export async function measureAged(bench: Bench): Promise<void> {
  const { agedDays, subjects, rounds } = bench;
  const firstEnd = Date.now() - rounds * DAY_MS;
  const names = WORK.map((work) => [`${work}, after ${agedDays} days`, `${work}, after 1 day`] as const);
  const [old, young] = [await aged(bench, agedDays, firstEnd), await aged(bench, 1, firstEnd)];
  let round = 0;
  await inRounds(bench, Object.fromEntries(names.map(([ours, peer]) => [ours, [peer]])), async () => {
    const day = { events: EVENTS_A_NIGHT, subjects, endsAt: firstEnd + ++round * DAY_MS, seed: round };
    const figures: Record<string, Figures> = {};
    for (const [side, history] of [old, young].entries()) {
      const measured = [
        await measureNight(history, { ...day, hasLikes: true, hasBreakdowns: true }),
        await timeCommand(history.env, "explain", "post:1"),
        await timeCommand(history.env, "status"),
      ];
      for (const [at, each] of measured.entries()) figures[names[at]?.[side] as string] = each;
    }
    return figures;
  });
}

async function timeCommand(env: Environment, ...args: string[]): Promise<Figures> {
  const seconds = await secondsOf(() => promisify(execFile)(process.execPath, [CLI, ...args], { env }));
  return { perSecond: 1 / seconds, p50: 1000 * seconds };
}

/** The files are written as the archiver would have, and then replayed on a new log. */
async function aged(bench: Bench, days: number, endsAt: number): Promise<History> {
  const env = { ...bench.installation(), TALLYHOUSE_PARTITIONS: String(PARTITIONS) };
  const expected: Expected = new Map();
  const engine = new Engine({ scratchDir: join(archiveOf(env), "..", "scratch"), memoryMb: 512 });
  await sideBySide(allPartitions(PARTITIONS), PARTITIONS, (partition) =>
    engine.session(async (session) => {
      const own = Array.from({ length: 1000 }, (_, rank) => `post:${rank}`).filter(
        (subject) => partitionOf(subject, PARTITIONS) === partition,
      );
      for (let hour = 0; hour < 24 * days; hour++) {
        const subject = own[hour % own.length] as string;
        countsIn(expected, subject).clicks += CLICKS_PER_FILE;
        const time = endsAt - days * DAY_MS + hour * HOUR_MS;
        await writeHour(session, archiveOf(env), { partition, subject, time, firstOffset: hour * CLICKS_PER_FILE });
      }
    }),
  ).finally(() => engine.close());
  await promisify(execFile)(process.execPath, [CLI, "replay"], { env });
  await runStage(env, "live");
  return { env, expected };
}

async function writeHour(
  session: Session,
  archive: string,
  { partition, subject, time, firstOffset }: { partition: number; subject: string; time: number; firstOffset: number },
): Promise<void> {
  const at = `make_timestamptz(${time * 1000})`;
  const values: Record<string, string | number> = {
    ...{ id: "'old-' || range", type: "'click'", kind: "'tally'", metric: "'click'", subject: `'${subject}'` },
    ...{ time: at, arrived: at, amount: 1, bot: "false", sequence: 0, generation: 1, partition, offset: "range" },
  };
  const columns = ARCHIVE_COLUMNS.activity.map(({ name, type }) => `(${values[name] ?? "NULL"})::${type} AS "${name}"`);
  const nextOffset = firstOffset + CLICKS_PER_FILE;
  const path = join(
    archive,
    archiveFile({ topic: "activity", generation: 1, day: utcDay(time), partition, firstOffset }).name,
  );
  await mkdir(dirname(path), { recursive: true });
  const rows = `SELECT ${columns.join(", ")} FROM range(${firstOffset}, ${nextOffset})`;
  await copyToArchiveFile(session, "activity", rows, path, { nextOffset, partitions: PARTITIONS });
}
