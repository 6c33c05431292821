import { readFileSync } from "node:fs";

/** Tells this start of the machine from others. Empty where the system has no such id. */
export const BOOT = bootId();

/** A clock in milliseconds that all processes of the machine share and nobody can set. It starts again with the machine. */
export const machineTime = (): number => Number(process.hrtime.bigint()) / 1e6;

function bootId(): string {
  try {
    return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
  } catch {
    return "";
  }
}
