import { closeSync, fdatasync, openSync, readSync, writeSync } from "node:fs";
import { promisify } from "node:util";

export const syncData = promisify(fdatasync);

/** Fewer bytes where the file ends. */
export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(fd, bytes, 0, length, position));
}

/** A write that meets the end of the disk takes a part, and only the next one says why. */
export function writeAt(fd: number, position: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, position + done);
}

/** Undefined if there is no such file. */
export function withFile<T>(path: string, flags: "r" | "r+", task: (fd: number) => T): T | undefined {
  let fd: number;
  try {
    fd = openSync(path, flags);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
  try {
    return task(fd);
  } finally {
    closeSync(fd);
  }
}

/** For work that may be left undone if the system refuses it, as on a full disk. A bug is still thrown. */
export function unlessRefused(task: () => void): void {
  try {
    task();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
  }
}
