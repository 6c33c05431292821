import { ARCHIVE_COLUMNS } from "../../schemas/archive-columns.ts";
import { FOOTER_KEYS, type Footer } from "../../schemas/archive-layout.ts";
import type { Topic } from "../../schemas/avro.ts";
import { currentVersion } from "../../schemas/avro.ts";
import type { ColumnType } from "../../schemas/fields.ts";
import type { Session } from "../sql/engine.ts";
import { literal, parquetPaths } from "../sql/sql-text.ts";
import { CHECKSUM_METADATA, seal } from "./checksums.ts";

/** How a column that JSON has no type for is staged, and how it is restored. */
const STAGED: Partial<Record<ColumnType, { as: ColumnType; restore: (column: string) => string }>> = {
  TIMESTAMPTZ: { as: "BIGINT", restore: (column) => `make_timestamptz(${column} * 1000)` },
  BLOB: { as: "VARCHAR", restore: (column) => `from_base64(${column})` },
};

/** A writer holds one row group in memory. */
export const ROWS_PER_GROUP = 65_536;
/** It holds the group however long its rows are. So a file has no more than this beyond what clicks would take. */
export const MAX_TEXT_BYTES = 8 * 1024 * 1024;

/** Turns a file of JSON rows into an archive file. Staging as text keeps a file of any length out of the heap. */
export async function writeParquet(
  session: Session,
  topic: Topic,
  files: { staged: string; parquet: string },
  footer: Footer,
): Promise<void> {
  await copyToArchiveFile(session, topic, stagedRows(topic, files.staged), files.parquet, footer);
}

/** The rows of such a file, with the archive's columns. */
export function stagedRows(topic: Topic, path: string): string {
  const columns = ARCHIVE_COLUMNS[topic];
  const staged = columns.map(({ name, type }) => `"${name}": '${STAGED[type]?.as ?? type}'`);
  const restored = columns.map(({ name, type }) => `${STAGED[type]?.restore(`"${name}"`) ?? `"${name}"`} AS "${name}"`);
  return `
    SELECT ${restored.join(", ")}
    FROM read_json(${parquetPaths([path])}, format = 'newline_delimited', hive_partitioning = false,
                   columns = {${staged.join(", ")}})`;
}

export async function copyToArchiveFile(
  session: Session,
  topic: Topic,
  rows: string,
  path: string,
  footer: Footer,
): Promise<void> {
  await session.run(`
    COPY (${rows}) TO ${literal(path)} (
      FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE ${ROWS_PER_GROUP},
      KV_METADATA {
        "${FOOTER_KEYS.format}": '${currentVersion(topic)}',
        "${FOOTER_KEYS.nextOffset}": '${footer.nextOffset}',
        "${FOOTER_KEYS.partitions}": '${footer.partitions}',
        "${FOOTER_KEYS.witness}": ${literal(footer.witness ?? "")},
        ${CHECKSUM_METADATA}
      }
    )`);
  await seal(path);
}
