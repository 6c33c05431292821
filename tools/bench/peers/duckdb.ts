import { join } from "node:path";
import { type DuckDBConnection, DuckDBInstance, DuckDBTimestampTZValue } from "@duckdb/node-api";
import { literal } from "../../../batch/sql/sql-text.ts";
import { DAY_MS } from "../../../core/limits.ts";
import { DIMENSIONS } from "../../../schemas/activity.ts";
import { BUCKET_MS } from "../../../schemas/counts/rows.ts";
import { checkTotals } from "../check-counts.ts";
import { type Figures, secondsOf } from "../rounds.ts";
import type { Expected } from "../traffic.ts";

/** DuckDB by itself over an archive's folder, with all the memory and threads that it wants. */

const MAX_APPENDED = 300_000;

const eventsIn = (archive: string): string =>
  `(FROM read_parquet(${literal(join(archive, "activity/**/*.parquet"))}, hive_partitioning = false) WHERE kind <> 'cut')`;

async function withDuckdb<T>(task: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
  const instance = await DuckDBInstance.create(":memory:");
  try {
    return await task(await instance.connect());
  } finally {
    instance.closeSync();
  }
}

/** Appends rows that are already in memory, and writes them to one Parquet file. */
export function appendWithDuckdb(archive: string): Promise<Figures> {
  return withDuckdb(async (connection) => {
    const rows = (await connection.runAndReadAll(`FROM ${eventsIn(archive)} LIMIT ${MAX_APPENDED}`)).getRows();
    const file = literal(`${archive}-appended.parquet`);
    await connection.run(`CREATE TABLE appended AS FROM ${eventsIn(archive)} LIMIT 0`);
    const appender = await connection.createAppender("appended");
    const seconds = await secondsOf(async () => {
      for (const row of rows) {
        for (const value of row) {
          if (value === null) appender.appendNull();
          else if (typeof value === "string") appender.appendVarchar(value);
          else if (typeof value === "bigint") appender.appendBigInt(value);
          else if (typeof value === "number") appender.appendInteger(value);
          else if (typeof value === "boolean") appender.appendBoolean(value);
          else if (value instanceof DuckDBTimestampTZValue) appender.appendTimestampTZ(value);
          else throw new Error(`No click has ${value}.`);
        }
        appender.endRow();
      }
      appender.closeSync();
      await connection.run(`COPY appended TO ${file} (FORMAT parquet, COMPRESSION snappy)`);
    });
    const written = Number((await connection.runAndReadAll(`SELECT count(*) FROM ${file}`)).value(0, 0));
    if (written !== rows.length) throw new Error(`DuckDB wrote ${written} rows, not ${rows.length}.`);
    return { perSecond: written / seconds };
  });
}

const SUBJECT = "subject, metric";
/** What a query counts by. */
export const GROUPINGS = {
  totals: [`${SUBJECT}, day`],
  /** As many numbers as a reconcile works out. */
  cells: [`${SUBJECT}, day`, SUBJECT, ...["bucket", ...DIMENSIONS].map((by) => `${SUBJECT}, day, ${by}`)],
};

/** One query, which drops repeated ids and counts. Its result stays in DuckDB. */
export function groupWithDuckdb(
  archive: string,
  groupings: string[],
  events: number,
  expected: Expected,
): Promise<Figures> {
  const columns = [...new Set(groupings.flatMap((each) => each.split(", ")))].join(", ");
  const times = `epoch_ms("time") // ${DAY_MS} AS day, epoch_ms("time") // ${BUCKET_MS} AS bucket`;
  const sets = groupings.map((each) => `(${each})`).join(", ");
  return withDuckdb(async (connection) => {
    const seconds = await secondsOf(() =>
      connection.run(`
        CREATE TABLE grouped AS SELECT ${columns}, grouping(${columns}) AS grouped_by, count(*) AS events
        FROM (SELECT DISTINCT ON (subject, id) ${columns} FROM (SELECT *, ${times} FROM ${eventsIn(archive)}))
        GROUP BY GROUPING SETS (${sets})`),
    );
    const totals = await connection.runAndReadAll(
      "SELECT subject, sum(events) FROM grouped GROUP BY subject, grouped_by",
    );
    checkTotals(
      "DuckDB",
      totals.getRows().map(([subject, count]) => [String(subject), Number(count)]),
      expected,
    );
    return { perSecond: events / seconds };
  });
}
