import { readFileSync } from "node:fs";

/** The most that a process has had resident. On Linux `maxRSS` will not do: it starts at the parent's size. */
export function peakMb(pid = process.pid): number {
  if (process.platform !== "linux") return pid === process.pid ? process.resourceUsage().maxRSS / 1024 : Number.NaN;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}
