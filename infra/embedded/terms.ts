import { readFileSync } from "node:fs";
import { uptime } from "node:os";

/**
 * How long something stored is to last. It is measured by the machine's uptime, which every process shares and nobody
 * can set. The clock is asked only once the machine has been started again.
 */
export interface Term {
  until: number;
  /** Absent from what was stored with `until` alone. */
  measured?: { boot: string; fromMs: number; forMs: number };
}

const BOOT = bootId();
const uptimeMs = (): number => Math.round(uptime() * 1000);

/** Where the system has none, a restart shows by an uptime that has gone back. */
function bootId(): string {
  try {
    return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
  } catch {
    return "";
  }
}

export function termOf(forMs: number): Term {
  return { until: Date.now() + forMs, measured: { boot: BOOT, fromMs: uptimeMs(), forMs } };
}

/** A test for terms, as of this moment. */
export function stillRunning(): (term: Term) => boolean {
  const [now, upMs] = [Date.now(), uptimeMs()];
  return ({ until, measured }) => {
    if (!measured) return now < until;
    const { boot, fromMs, forMs } = measured;
    return boot === BOOT && fromMs <= upMs ? upMs - fromMs < forMs : now < until && upMs < forMs;
  };
}
