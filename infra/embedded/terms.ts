import { uptime } from "node:os";
import { BOOT } from "../../core/machine-time.ts";

/**
 * How long something stored is to last. It is measured by the machine's uptime, which every process shares and nobody
 * can set. The clock is asked only once the machine has been started again.
 */
export interface Term {
  until: number;
  /** Absent from what was stored with `until` alone. */
  measured?: { boot: string; fromMs: number; forMs: number };
}

const uptimeMs = (): number => Math.round(uptime() * 1000);

export function termOf(forMs: number): Term {
  return { until: Date.now() + forMs, measured: { boot: BOOT, fromMs: uptimeMs(), forMs } };
}

/** A test for terms, as of this moment. Where boots have no id, a restart shows by an uptime that has gone back. */
export function stillRunning(): (term: Term) => boolean {
  const [now, upMs] = [Date.now(), uptimeMs()];
  return ({ until, measured }) => {
    if (!measured) return now < until;
    const { boot, fromMs, forMs } = measured;
    return boot === BOOT && fromMs <= upMs ? upMs - fromMs < forMs : now < until && upMs < forMs;
  };
}
