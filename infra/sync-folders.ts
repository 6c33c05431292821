import { closeSync, fsyncSync, openSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, resolve } from "node:path";

/** Syncing a new file keeps its content through a loss of power. Its name is kept by syncing the folders above it. */

/** A folder that this process may not open is not one that it has made, and some file systems sync no folder. */
const NOT_SYNCABLE = new Set(["EACCES", "EPERM", "EINVAL", "ENOTSUP", "EROFS"]);

function unlessNotSyncable(error: unknown): void {
  if (!NOT_SYNCABLE.has((error as NodeJS.ErrnoException).code ?? "")) throw error;
}

export function syncFoldersAbove(path: string): void {
  for (let inner = resolve(path); dirname(inner) !== inner; inner = dirname(inner)) {
    let folder: number | undefined;
    try {
      folder = openSync(dirname(inner), "r");
      fsyncSync(folder);
    } catch (error) {
      unlessNotSyncable(error);
    } finally {
      if (folder !== undefined) closeSync(folder);
    }
  }
}

/** For a folder whose own name is safe already. */
export function syncFolder(path: string): Promise<void> {
  return open(path, "r")
    .then((folder) => folder.sync().finally(() => folder.close()))
    .catch(unlessNotSyncable);
}
