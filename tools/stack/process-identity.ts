import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** Where `/proc/PID/stat` has the start time, counted from the state, which follows the program's name. */
const START_TIME_FIELD = 19;

/** Empty if the process has ended, but also for a moment while it loads its program. */
export function commandLine(pid: number): string {
  // Not `ps` on Linux, where slim containers lack it.
  if (process.platform === "linux") return readProc(`${pid}/cmdline`);
  return spawnSync("ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8" }).stdout ?? "";
}

/**
 * The boot and the clock tick at which a process began, which stay the same for its whole life.
 * Undefined once it has ended, and on systems other than Linux.
 */
export function birthOf(pid: number): string | undefined {
  const stat = readProc(`${pid}/stat`);
  // The name, in brackets, may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(") ") + 2).split(" ");
  const [state, tick] = [fields[0], fields[START_TIME_FIELD]];
  if (tick === undefined || state === "Z" || state === "X") return undefined;
  return `${readProc("sys/kernel/random/boot_id").trim()}/${tick}`;
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}
