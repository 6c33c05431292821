import { closeSync, fsyncSync, openSync } from "node:fs";
import { dirname, resolve } from "node:path";

/** A folder that this process may not open is not one that it has made, and some file systems sync no folder. */
const NOT_SYNCABLE = new Set(["EACCES", "EPERM", "EINVAL", "ENOTSUP", "EROFS"]);

/** Syncing a new file keeps its content through a loss of power. Its name is kept by syncing the folders above it. */
export function syncFoldersAbove(path: string): void {
  for (let inner = resolve(path); dirname(inner) !== inner; inner = dirname(inner)) {
    let folder: number | undefined;
    try {
      folder = openSync(dirname(inner), "r");
      fsyncSync(folder);
    } catch (error) {
      if (!NOT_SYNCABLE.has((error as NodeJS.ErrnoException).code ?? "")) throw error;
    } finally {
      if (folder !== undefined) closeSync(folder);
    }
  }
}
