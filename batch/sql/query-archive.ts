import type { DuckDBValueConverter, Json } from "@duckdb/node-api";
import type { Reach } from "../../core/ports/auditor.ts";
import { inSandbox, refusedQuery, type SandboxPorts, withStatement } from "./sandbox.ts";

export interface ArchiveQuery {
  sql: string;
  timeZone: string;
  /** Undefined for all workspaces. */
  reach: Reach | undefined;
  timeoutMs: number;
  /** Called once before any row. */
  onColumns(names: string[]): void;
  onRows(rows: Json[][]): Promise<void> | void;
}

/** Runs one SELECT of a user's over the archive. */
export async function queryArchive(ports: SandboxPorts, query: ArchiveQuery): Promise<void> {
  const { StatementType } = await import("@duckdb/node-api");
  const toJson = await jsonConverter();
  await inSandbox(ports, query, ({ connection }) =>
    withStatement(connection, query, async (statement, guard) => {
      if (statement.statementType !== StatementType.SELECT) throw refusedQuery("only a single SELECT is allowed.");
      const result = await guard(statement.stream());
      query.onColumns(result.deduplicatedColumnNames());
      for (let chunk = await guard(result.fetchChunk()); chunk?.rowCount; chunk = await guard(result.fetchChunk())) {
        await query.onRows(chunk.convertRows(toJson));
      }
    }),
  );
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
