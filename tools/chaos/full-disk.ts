import { execFileSync } from "node:child_process";

/** Filling a real disk needs root. A limit on the size of a process's files makes every write fail, even one in place. */
export function setDiskFull(pid: number, isFull: boolean): void {
  execFileSync("prlimit", ["--pid", String(pid), `--fsize=${isFull ? 0 : "unlimited"}:`]);
}
