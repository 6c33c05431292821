import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../../core/collections.ts";

/** Of the files below the folder whose paths match. */
export async function bytesIn(folder: string, wanted: RegExp): Promise<number> {
  const names = (await readdir(folder, { recursive: true })).filter((name) => wanted.test(name));
  return sum(await Promise.all(names.map(async (name) => (await stat(join(folder, name))).size)));
}

/** The raw files, and what is made of them: the tables, public and private, and merged copies. */
export async function archiveBytes(archive: string): Promise<{ raw: number; tables: number }> {
  const raw = await bytesIn(archive, /^(?:activity|commands)\/.*\.parquet$/);
  return { raw, tables: (await bytesIn(archive, /\.parquet$/)) - raw };
}
