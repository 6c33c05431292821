import { type Installation, install } from "../../app/installation.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { DuckdbJob } from "../../batch/job/duckdb-job.ts";
import { commitTables, tableCommits } from "../../batch/job/table-commits.ts";
import { DAY_MS } from "../../core/limits.ts";
import { TOTALS } from "../../schemas/table-columns.ts";
import { withStores } from "./open.ts";
import { type History, measureNight } from "./pairs/nightly.ts";

/** So many files of one size are due for a merge. */
const OLD_FILES = 4;

export interface LargePartitionOptions {
  events: number;
  links: number;
  oldSubjects: number;
}

/** Nights of one partition: a new one, and then one whose table of totals is as large as years would make it. */
export async function measureLargePartition(mode: string, base: Environment, options: LargePartitionOptions) {
  const { events, links, oldSubjects } = options;
  const history: History = { env: { ...base, TALLYHOUSE_PARTITIONS: "1" }, expected: new Map() };
  const firstEnd = Date.now() - 2 * DAY_MS;

  async function night(seed: number, label: string): Promise<void> {
    const day = { events, subjects: links, endsAt: firstEnd + seed * DAY_MS, seed };
    const { perSecond, peakMb = 0 } = await measureNight(history, { ...day, hasLikes: false, hasBreakdowns: true });
    console.log(`${mode.padEnd(9)} ${label.padEnd(50)} ${(events / perSecond).toFixed(0)} s  ${peakMb.toFixed(0)} MB`);
  }

  await night(0, `a first night, of ${events} clicks`);
  await withStores(history.env, async (foundation) => addOldTotals(await install(foundation), oldSubjects));
  await night(1, `a night that merges ${oldSubjects} old totals`);
  await night(2, "a night after that");
}

/** Their subjects sort among those of the traffic, so that no scan can pass over them, and get no events. */
async function addOldTotals({ archive, engine }: Installation, subjects: number): Promise<void> {
  const commits = tableCommits(archive, 0);
  const base = await commits.latest();
  if (!base.state) throw new Error("The first night has left no tables.");
  const totals = [...base.state.totals];
  for (let file = 0; file < OLD_FILES; file++) {
    const rows = `(
      SELECT 'post:' || range || 'x' AS subject, 'click' AS metric, 1 + (hash(range) % 200)::BIGINT AS total,
        (hash(range) % 7)::BIGINT AS bots, 0::BIGINT AS opening, NULL::BIGINT AS reset_at, NULL::BIGINT AS claimed_ms
      FROM range(${file}, ${subjects}, ${OLD_FILES}))`;
    const written = await engine.session((session) =>
      new DuckdbJob(session, archive, engine.rowsPerStep, () => commits.newFolder(base)).write(TOTALS, rows),
    );
    totals.push(...written);
  }
  await commitTables(archive, 0, base, { tables: { ...base.state, totals }, sweeps: false });
}
