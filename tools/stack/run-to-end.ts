import { execFile } from "node:child_process";
import type { Command } from "./server.ts";
import { lastLines } from "./server-log.ts";

/** A command that prints more is ended, and fails. */
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** Runs a command. If it fails, the error starts with `failure` and ends with the last of its output. */
export function runToEnd(
  { program, args }: Command,
  { cwd, timeoutMs, failure }: { cwd?: string; timeoutMs: number; failure: string },
): Promise<void> {
  return new Promise((resolve, reject) => {
    const options = { cwd, timeout: timeoutMs, maxBuffer: MAX_OUTPUT_BYTES };
    execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) return resolve();
      const outcome = error.killed
        ? `did not finish in ${timeoutMs / 1000} s`
        : `failed (${error.code ?? error.signal})`;
      reject(new Error(`${failure}\n${program} ${outcome}:\n${lastLines(stdout + stderr)}`, { cause: error }));
    });
  });
}
