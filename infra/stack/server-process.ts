import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "./server.ts";
import { openFreshLog } from "./server-log.ts";

/** Two lines: the process id, and a random token that the process shows in its command line. */
const pidFile = (home: string): string => join(home, "server.pid");

/** Starts a process that outlives this one. */
export async function launch(home: string, { program, args }: Command, token: string): Promise<void> {
  const log = openFreshLog(home);
  const child = spawn(program, args, { cwd: home, detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  child.unref();
  if (child.pid !== undefined) writeFileSync(pidFile(home), `${child.pid}\n${token}\n`);
  await once(child, "spawn").catch((cause) => {
    throw new Error(`Could not run ${program}. Check that it is installed and on the PATH.`, { cause });
  });
}

/** The server's process id while it runs. Ids get reused, so one counts only if its process shows the token. */
export function runningPid(home: string): number | undefined {
  if (!existsSync(pidFile(home))) return undefined;
  const [, pid, token] = readFileSync(pidFile(home), "utf8").match(/^(\d+)\n(\S+)\n$/) ?? [];
  return pid && token && commandLine(pid).includes(token) ? Number(pid) : undefined;
}

/** Does nothing if the server is not running. */
export function signal(home: string, name: "SIGTERM" | "SIGKILL"): void {
  const pid = runningPid(home);
  if (pid === undefined) return;
  try {
    process.kill(pid, name);
  } catch (error) {
    if (runningPid(home) !== undefined) throw error;
  }
}

function commandLine(pid: string): string {
  if (process.platform !== "linux") {
    return spawnSync("ps", ["-ww", "-o", "args=", "-p", pid], { encoding: "utf8" }).stdout ?? "";
  }
  try {
    // Not `ps`, which slim containers lack.
    return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}
