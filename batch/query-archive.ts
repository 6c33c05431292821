import type { DuckDBConnection, DuckDBValueConverter, Json } from "@duckdb/node-api";
import { BadRequest, messageOf } from "../core/errors.ts";
import { ARCHIVE_COLUMNS } from "../schemas/archive-layout.ts";
import type { Archive } from "./archive.ts";
import { IS_EVENT } from "./archive-rows.ts";
import { IS_WORD, latestWordsIn, originalsIn, resetsIn } from "./counting-sql.ts";
import { asGlob, literal, recordsIn } from "./sql-text.ts";
import type { Workspace } from "./workspace.ts";

export interface ArchiveQuery {
  sql: string;
  timeZone: string;
  timeoutMs: number;
  /** Called once before any row. */
  onColumns(names: string[]): void;
  onRows(rows: Json[][]): Promise<void> | void;
}

const VIEW_COLUMNS = `id, type, subject, actor, "time", country, referrer, bot, "partition", "offset",
  browser, os, device, visitor, metric, member, amount, body, generation, arrived`;

/** Runs one SELECT of a user's over the archive, in a DuckDB that can open no other file and change no setting. */
export async function queryArchive(archive: Archive, shared: Workspace, query: ArchiveQuery): Promise<void> {
  const paths = await archive.paths(await archive.files("activity"));
  const workspace = shared.separate();
  try {
    await workspace.session(async (session) => {
      await session.run(viewsSql(paths));
      await session.run(`
        SET TimeZone = ${literal(query.timeZone)};
        SET allowed_paths = [${[...paths, ...paths.map(asGlob)].map(literal).join(", ")}]::VARCHAR[];
        SET enable_external_access = false;
        SET lock_configuration = true`);
      await runWithin(session.connection, query);
    });
  } finally {
    await workspace.close();
  }
}

function viewsSql(paths: string[]): string {
  const nulls = Object.entries(ARCHIVE_COLUMNS.activity).map(([name, type]) => `NULL::${type} AS "${name}"`);
  const records = paths.length > 0 ? recordsIn(paths) : `(SELECT ${nulls.join(", ")}, 0 AS pos, 0 AS ms LIMIT 0)`;
  return `
    CREATE TEMP VIEW archived AS FROM ${records};
    CREATE TEMP VIEW events AS SELECT ${VIEW_COLUMNS} FROM archived WHERE ${IS_EVENT};
    CREATE TEMP VIEW dead_letters AS
      SELECT generation, "partition", "offset", arrived, reason, raw FROM archived WHERE kind = 'malformed';
    CREATE TEMP VIEW counted AS
      WITH originals AS NOT MATERIALIZED ${originalsIn("archived")}
      SELECT ${VIEW_COLUMNS} FROM originals LEFT JOIN ${resetsIn("originals")} USING (subject, metric)
      WHERE (kind = 'balance' OR (kind = 'tally' AND NOT bot)) AND pos > coalesce(reset_at, 0)
      UNION ALL
      SELECT ${VIEW_COLUMNS} FROM ${latestWordsIn(`(FROM originals WHERE ${IS_WORD})`)} WHERE kind = 'on'`;
}

async function runWithin(connection: DuckDBConnection, query: ArchiveQuery): Promise<void> {
  const { StatementType } = await import("@duckdb/node-api");
  const toJson = await jsonConverter();
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    connection.interrupt();
  }, query.timeoutMs);
  const refuse = (error: unknown): never => {
    const reason = timedOut ? `it took more than ${query.timeoutMs / 1000} s; raise --timeout` : messageOf(error);
    throw new BadRequest("invalid-query", `The query failed: ${reason}`, { cause: error });
  };
  try {
    const statements = await connection.extractStatements(query.sql).catch(refuse);
    const statement = statements.count === 1 ? await statements.prepare(0).catch(refuse) : undefined;
    if (statement?.statementType !== StatementType.SELECT) return refuse("only a single SELECT is allowed.");
    const result = await statement.stream().catch(refuse);
    query.onColumns(result.deduplicatedColumnNames());
    for (;;) {
      const chunk = await result.fetchChunk().catch(refuse);
      if (timedOut) refuse(undefined);
      if (!chunk || chunk.rowCount === 0) return;
      await query.onRows(chunk.convertRows(toJson));
    }
  } finally {
    clearTimeout(timer);
  }
}

/** Integers as numbers where that is exact, and times in RFC 3339. The library's own converter gives text for both. */
async function jsonConverter(): Promise<DuckDBValueConverter<Json>> {
  const { DuckDBTimestampTZValue, JsonDuckDBValueConverter } = await import("@duckdb/node-api");
  return (value, type, converter) => {
    if (typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
    if (value instanceof DuckDBTimestampTZValue && value.isFinite)
      return new Date(Number(value.micros / 1000n)).toJSON();
    return JsonDuckDBValueConverter(value, type, converter);
  };
}
