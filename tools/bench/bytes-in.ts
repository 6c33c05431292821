import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../../core/collections.ts";

/** Of the files below the folder whose paths match. */
export async function bytesIn(folder: string, wanted: RegExp): Promise<number> {
  const names = (await readdir(folder, { recursive: true })).filter((name) => wanted.test(name));
  return sum(await Promise.all(names.map(async (name) => (await stat(join(folder, name))).size)));
}
