import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { tempDir } from "./environment.ts";

const WITH_OWN_MOUNTS = ["--user", "--map-root-user", "--mount"];

export const canMount = spawnSync("unshare", [...WITH_OWN_MOUNTS, "mount", "-t", "tmpfs", "none", "/tmp"]).status === 0;

/** A real file system of a few megabytes. Only one process has it mounted, and others reach it through that one. */
export async function smallDisk() {
  const [mountPoint, megabytes] = [tempDir(), 16];
  const script = `mount -t tmpfs -o size=${megabytes}m none "$0" && echo && exec cat`;
  const holder = spawn("unshare", [...WITH_OWN_MOUNTS, "sh", "-c", script, mountPoint]);
  onTestFinished(() => holder.kill());
  await once(holder.stdout, "data");
  const path = `/proc/${holder.pid}/root${mountPoint}`;
  return {
    path,
    fill() {
      try {
        writeFileSync(join(path, "filler"), Buffer.alloc(megabytes * 2 ** 20));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    free: () => rmSync(join(path, "filler")),
  };
}
