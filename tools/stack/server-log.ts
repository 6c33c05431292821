import { existsSync, openSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";

/** Lines of output quoted in an error. */
const TAIL_LINES = 20;

export const logFile = (home: string): string => join(home, "server.log");

/** Opens an empty log, so that it describes one run. The run before stays in `previous.log`. */
export function openFreshLog(home: string): number {
  if (existsSync(logFile(home))) renameSync(logFile(home), join(home, "previous.log"));
  return openSync(logFile(home), "a");
}

export function readLog(home: string): string {
  return existsSync(logFile(home)) ? readFileSync(logFile(home), "utf8") : "";
}

/** The end of some output, without Java's stack frames, which would push the cause out of sight. */
export function lastLines(output: string): string {
  const lines = output.split("\n").filter((line) => line.trim() !== "" && !/^\s+(at |\.\.\. \d+ more)/.test(line));
  return lines
    .slice(-TAIL_LINES)
    .map((line) => `  ${line}`)
    .join("\n");
}
