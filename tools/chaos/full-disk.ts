import { execFileSync } from "node:child_process";

/** LMDB rewrites its two header pages in place, which a full disk allows. */
const HEADER_BYTES = 2 * 4096;

/** Filling a real disk needs root. A limit on the size of a process's files makes the same writes fail. */
export function setDiskFull(pid: number, isFull: boolean): void {
  execFileSync("prlimit", ["--pid", String(pid), `--fsize=${isFull ? HEADER_BYTES : "unlimited"}:`]);
}
