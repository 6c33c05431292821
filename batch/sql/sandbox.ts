import type { DuckDBConnection, DuckDBPreparedStatement } from "@duckdb/node-api";
import { BadRequest, messageOf } from "../../core/errors.ts";
import type { Reach } from "../../core/ports/auditor.ts";
import { VIEW_COLUMNS } from "../../schemas/archive-columns.ts";
import type { Archive } from "../archive/archive.ts";
import { IS_EVENT } from "../archive/archive-rows.ts";
import { rules } from "./counting-rules.ts";
import type { Engine, Session } from "./engine.ts";
import { asGlob, literal, recordsOrNone } from "./sql-text.ts";
import { bare, isIn, workspaceIn } from "./workspace-sql.ts";

/** Beyond the memory limit a query spills to disk, and beyond this it fails. */
const MAX_SPILL = "64GiB";

const IN_VIEWS = [
  ...VIEW_COLUMNS.map((name) => (name === "subject" ? `${bare(name)} AS subject` : `"${name}"`)),
  `${workspaceIn("subject")} AS workspace`,
].join(", ");

export interface SandboxPorts {
  archive: Archive;
  engine: Engine;
  partitions: number;
}

/**
 * For users' SQL: the views of the archive, in a DuckDB that can open no other file and change no setting. With no reach
 * they have every workspace. A confined one gets a copy of its workspace's records, and can open no file at all.
 */
export async function inSandbox<T>(
  { archive, engine: shared, partitions }: SandboxPorts,
  { timeZone, reach }: { timeZone: string; reach: Reach | undefined },
  task: (session: Session) => Promise<T>,
): Promise<T> {
  const paths = await archive.activityPaths(partitions);
  const engine = shared.separate();
  try {
    return await engine.session(async (session) => {
      await session.run(viewsSql(paths, reach));
      const readable = reach?.isConfined ? [] : paths;
      await session.run(`
        SET TimeZone = ${literal(timeZone)};
        SET max_temp_directory_size = ${literal(MAX_SPILL)};
        SET allowed_paths = [${[...readable, ...readable.map(asGlob)].map(literal).join(", ")}]::VARCHAR[];
        SET enable_external_access = false;
        SET lock_configuration = true`);
      return task(session);
    });
  } finally {
    await engine.close();
  }
}

function viewsSql(paths: string[], reach: Reach | undefined): string {
  // Dead letters are the operator's.
  const isOwn = reach ? `${isIn(reach.workspace)} AND ${reach.isConfined ? "subject IS NOT NULL" : "true"}` : "true";
  return `
    CREATE TEMP ${reach?.isConfined ? "TABLE" : "VIEW"} archived AS FROM ${recordsOrNone(paths)} WHERE ${isOwn};
    CREATE TEMP VIEW events AS SELECT ${IN_VIEWS} FROM archived WHERE ${IS_EVENT};
    CREATE TEMP VIEW dead_letters AS
      SELECT generation, "partition", "offset", arrived, reason, raw FROM archived WHERE kind = 'malformed';
    CREATE TEMP VIEW counted AS SELECT ${IN_VIEWS} FROM ${rules.fates("archived")} WHERE fate = 'counted'`;
}

export const refusedQuery = (reason: string, cause?: unknown): BadRequest =>
  new BadRequest("invalid-query", `The query failed: ${reason}`, { cause });

/** Runs a task on one statement with users' text in it. Whatever `guard` is given, its failure is theirs to mend. */
export async function withStatement<T>(
  connection: DuckDBConnection,
  { sql, timeoutMs }: { sql: string; timeoutMs: number },
  task: (statement: DuckDBPreparedStatement, guard: <R>(call: Promise<R>) => Promise<R>) => Promise<T>,
): Promise<T> {
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    connection.interrupt();
  }, timeoutMs);
  const refuse = (error: unknown): never => {
    throw refusedQuery(
      timedOut ? `it took more than ${timeoutMs / 1000} s; raise the timeout` : messageOf(error),
      error,
    );
  };
  const guard = <R>(call: Promise<R>): Promise<R> =>
    call.then((value) => (timedOut ? refuse(undefined) : value), refuse);
  try {
    const statements = await guard(connection.extractStatements(sql));
    if (statements.count !== 1) throw refusedQuery("only a single SELECT is allowed.");
    return await task(await guard(statements.prepare(0)), guard);
  } finally {
    clearTimeout(timer);
  }
}
