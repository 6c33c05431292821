import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, closeSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { birthOf, commandLine } from "./process-identity.ts";
import type { Command } from "./server.ts";
import { openFreshLog } from "./server-log.ts";

/** A line each: the process id, a random token that it shows in its command line, and its birth where that is known. */
const pidFile = (home: string): string => join(home, "server.pid");

/** Starts a process that outlives this one. If it ends first, its log says how. */
export async function launch(home: string, { program, args }: Command, token: string): Promise<void> {
  const log = openFreshLog(home);
  const child = spawn(program, args, { cwd: home, detached: true, stdio: ["ignore", log, log] });
  child.unref();
  child.once("close", (code, signalName) => {
    appendFile(log, `The process ended with ${signalName ?? `exit code ${code}`}.\n`, () => closeSync(log));
  });
  if (child.pid !== undefined) writeFileSync(pidFile(home), `${child.pid}\n${token}\n${birthOf(child.pid) ?? ""}\n`);
  await once(child, "spawn").catch((cause) => {
    throw new Error(`Could not run ${program}. Check that it is installed and on the PATH.`, { cause });
  });
}

/**
 * The server's process id while it runs. Ids get reused, so one counts only if its process has the recorded birth,
 * or without one, shows the token. The token is second best: on a busy machine, it appears some time after the launch.
 */
export function runningPid(home: string): number | undefined {
  if (!existsSync(pidFile(home))) return undefined;
  const [, id, token, birth] = readFileSync(pidFile(home), "utf8").match(/^(\d+)\n(\S+)\n(?:(\S*)\n)?$/) ?? [];
  if (!id || !token) return undefined;
  const pid = Number(id);
  return (birth ? birthOf(pid) === birth : commandLine(pid).includes(token)) ? pid : undefined;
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

/** Every server whose home is in this folder, or up to `depth` folders below it. */
export function killServersUnder(dir: string, depth = 3): void {
  signal(dir, "SIGKILL");
  if (depth === 0 || existsSync(pidFile(dir))) return;
  for (const entry of readdirSync(dir, { withFileTypes: true })) {
    if (entry.isDirectory()) killServersUnder(join(dir, entry.name), depth - 1);
  }
}
