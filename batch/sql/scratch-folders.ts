import { readdir, readlink, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../../core/errors.ts";
import { DAY_MS } from "../../core/limits.ts";

/** A folder is named `PID.SPACE-…` after its process. An id means nothing in another container, which has its own space. */

const pidSpace = (): Promise<string> =>
  readlink("/proc/self/ns/pid").then(
    (link) => link.replace(/\D/g, ""),
    () => "0",
  );

export const ownPrefix = async (): Promise<string> => `${process.pid}.${await pidSpace()}-`;

/** Another container's process is taken for dead once it has begun and ended no task for a day. */
export async function removeFoldersOfDeadProcesses(scratchDir: string): Promise<void> {
  const ownSpace = await pidSpace();
  for (const name of await readdir(scratchDir)) {
    const [path, [, space = ownSpace] = []] = [join(scratchDir, name), /^\d+\.(\d+)-/.exec(name) ?? undefined];
    const isDead =
      space === ownSpace
        ? !isRunning(Number.parseInt(name, 10))
        : Date.now() - ((await unlessMissing(stat(path)))?.mtimeMs ?? 0) > DAY_MS;
    if (isDead) await rm(path, { recursive: true, force: true });
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
