import { existsSync, rmSync } from "node:fs";
import { killServersUnder } from "../stack/server-process.ts";

/** The group is named by the id of its first process, and may have ended. */
export function killGroup(group: number): void {
  try {
    process.kill(-group, "SIGKILL");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

/** Its servers have process groups of their own. */
export function removeRun(dir: string): void {
  if (existsSync(dir)) killServersUnder(dir);
  rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
}
