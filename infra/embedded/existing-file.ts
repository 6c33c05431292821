import type { Database, DatabaseOptions, Key } from "lmdb";
import { LmdbFile } from "./lmdb-file.ts";

const NO_ROWS = { get: () => undefined, getRange: () => [], getKeys: () => [] };

/** For a file that is there already, and is only read. A table that it lacks, as an earlier release's may, reads as empty. */
export class ExistingFile extends LmdbFile {
  override table<V, K extends Key>(name: string, options: DatabaseOptions): Database<V, K> {
    const table: Database<V, K> | undefined = super.table(name, { ...options, create: false } as DatabaseOptions);
    return table ?? (NO_ROWS as unknown as Database<V, K>);
  }
}
