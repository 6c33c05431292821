import { watch } from "node:fs";

/**
 * Calls back when a file, or one in a folder, is written, until the function that it gives is called. It may never call:
 * the system has only so many watches, and some file systems have none.
 */
export function watchPath(path: string, onChange: () => void): () => void {
  try {
    const watcher = watch(path, { persistent: false }, onChange).on("error", () => {});
    return () => watcher.close();
  } catch {
    return () => {};
  }
}
