import { join } from "node:path";
import { bytesIn } from "../bytes-in.ts";
import { clicksOf, fillLog } from "../fill-log.ts";
import { appendWithDuckdb, GROUPINGS, groupWithDuckdb } from "../peers/duckdb.ts";
import { type Bench, inRounds } from "../rounds.ts";
import { archiveOf, stageFigures } from "../stages.ts";

/** A backlog of clicks, from the log into Parquet. */
export async function measureArchive(bench: Bench): Promise<void> {
  const { events } = bench;
  let bytes = 0;
  await inRounds(bench, { archive: ["DuckDB appending"] }, async () => {
    const env = bench.installation();
    const expected = await fillLog(env, clicksOf(bench));
    const archive = await stageFigures(env, "archive", events);
    // For its check of what the files hold.
    await groupWithDuckdb(archiveOf(env), GROUPINGS.totals, events, expected);
    bytes = await bytesIn(join(archiveOf(env), "activity"), /\.parquet$/);
    return { archive, "DuckDB appending": await appendWithDuckdb(archiveOf(env)) };
  });
  console.log(`${bench.mode.padEnd(9)} ${bench.shape.padEnd(10)} ${(bytes / events).toFixed(1)} bytes a click`);
}
