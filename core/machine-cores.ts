import { existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

/** A quota and its period, in one file for version 2 of control groups and in two for version 1. */
const CPU_QUOTA_FILES = ["cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"].map(
  (name) => `/sys/fs/cgroup/${name}`,
);

/** Node 20 counts the machine's cores, and not a container's share. */
export function machineCores(): number {
  const texts = CPU_QUOTA_FILES.filter((file) => existsSync(file)).map((file) => readFileSync(file, "utf8").trim());
  const [quota = 0, period = 1] = texts.join(" ").split(" ").map(Number);
  return Math.max(
    1,
    Math.min(availableParallelism(), quota > 0 ? Math.floor(quota / period) : Number.POSITIVE_INFINITY),
  );
}
