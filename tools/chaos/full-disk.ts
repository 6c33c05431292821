import { execFileSync } from "node:child_process";
import { pause } from "../../core/waiting.ts";

/** An LMDB file's header: its first two pages, which each commit rewrites in place after its other pages. */
const HEADER_BYTES = 8192;
const COMMIT_MS = 1000;

/**
 * Filling a real disk needs root. A limit on the size of a process's files makes every write fail, but also one in place,
 * which a full disk takes. So commits that are under way are first left their headers.
 */
export async function setDiskFull(pid: number, isFull: boolean): Promise<void> {
  const limit = (bytes: number | string) => execFileSync("prlimit", ["--pid", String(pid), `--fsize=${bytes}:`]);
  if (isFull) {
    limit(HEADER_BYTES);
    await pause(COMMIT_MS);
  }
  limit(isFull ? 0 : "unlimited");
}
