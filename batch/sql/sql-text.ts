import { ARCHIVE_COLUMNS, type Column } from "../../schemas/archive-columns.ts";
import { OFFSETS_PER_GENERATION } from "../../schemas/log/position.ts";

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** DuckDB reads each path as a glob. */
export function asGlob(path: string): string {
  return path.replace(/[*?[]/g, "[$&]");
}

export function parquetPaths(paths: string[]): string {
  return `[${paths.map((path) => literal(asGlob(path))).join(", ")}]`;
}

export function readParquet(paths: string[]): string {
  return `read_parquet(${parquetPaths(paths)}, hive_partitioning = false)`;
}

/** The records of some archive files, each with its position `pos` and its time in milliseconds `ms`. */
export function recordsIn(paths: string[], ...virtualColumns: "filename"[]): string {
  return rowsIn(paths, ARCHIVE_COLUMNS.activity, virtualColumns);
}

export const commandsIn = (paths: string[]): string => rowsIn(paths, ARCHIVE_COLUMNS.commands);

export function rowsIn(paths: string[], columns: Column[], virtualColumns: string[] = []): string {
  const later = columns.filter(({ isLater }) => isLater);
  const position = `generation::BIGINT * ${OFFSETS_PER_GENERATION} + "offset"`;
  const selected = `${["*", ...virtualColumns]}, ${position} AS pos, epoch_ms("time") AS ms`;
  // Reading by name opens every file to plan a query. Stating the columns instead leaves DuckDB no figures to plan with.
  if (later.length === 0) return `(SELECT ${selected} FROM ${readParquet(paths)})`;

  const filled = later.map(({ name, unset = null }) => `coalesce("${name}", ${unset}) AS "${name}"`);
  return `(SELECT * REPLACE (${filled}) FROM (
    SELECT ${selected} FROM read_parquet(${parquetPaths(paths)}, hive_partitioning = false, union_by_name = true)
    UNION ALL BY NAME SELECT ${later.map(({ name, type }) => `NULL::${type} AS "${name}"`)} WHERE false))`;
}

/** A name builder of `schemas/counts/rows.ts` as an SQL expression over these columns, so that each format has one source. */
export function nameFrom(build: (...parts: never[]) => string, ...columns: string[]): string {
  const built = (build as (...parts: string[]) => string)(...columns.map((column) => `\0${column}\0`));
  const pieces = built.split("\0").map((piece, index) => (index % 2 === 0 ? literal(piece) : piece));
  return `concat(${pieces.filter((piece) => piece !== "''").join(", ")})`;
}
