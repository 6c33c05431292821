import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";

const MOST_BY_DEFAULT = 8;
/** Several times what a process takes, so that a container which was sized for one does not get two. */
const BYTES_PER_CORE = 1024 ** 3;
/** A quota and its period, in one file for version 2 of control groups and in two for version 1. */
const CPU_QUOTA_FILES = ["cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"].map(
  (name) => `/sys/fs/cgroup/${name}`,
);

/** How many processes a server runs unless it is told. Node 20 counts the machine's cores, and not a container's share. */
export function usableCores(): number {
  const texts = CPU_QUOTA_FILES.filter((file) => existsSync(file)).map((file) => readFileSync(file, "utf8").trim());
  const [quota = 0, period = 1] = texts.join(" ").split(" ").map(Number);
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const limits = [availableParallelism(), memory / BYTES_PER_CORE, quota > 0 ? quota / period : MOST_BY_DEFAULT];
  return Math.max(1, Math.floor(Math.min(MOST_BY_DEFAULT, ...limits)));
}
