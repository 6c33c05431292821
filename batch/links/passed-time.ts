import { readEntity } from "../../core/commands/catalog.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { INSTALLATION_KEY } from "../../schemas/command.ts";
import { PASSED_KEY, SWEPT_KEY } from "../../schemas/history-keys.ts";
import { STAMP_ONLY } from "../../schemas/history-values.ts";

/** Makes up for the time in which nothing ran. A clock that is ahead must stay so for four fifths of what it skips. */
const CATCH_UP_RATE = 1.25;

interface Ports {
  history: HistoryStore;
  now: () => number;
}

/**
 * The time for work that cannot be undone. It follows the clock, but only as fast as time is measured to pass while a
 * process runs, and goes on from where the last one left it. So a clock that jumps ahead does not take it along.
 */
export class PassedTime {
  private readonly ports: Ports;
  private last: { time: number; measuredAt: number } | undefined;

  constructor(ports: Ports) {
    this.ports = ports;
  }

  async read(): Promise<number> {
    const { history, now } = this.ports;
    const stored = await this.stored();
    const measuredAt = performance.now();
    // From this process's own last reading, so that several do not add up.
    const earned = this.last ? this.last.time + (measuredAt - this.last.measuredAt) * CATCH_UP_RATE : 0;
    const time = Math.floor(Math.min(now(), Math.max(stored, earned)));
    this.last = { time, measuredAt };
    await history.put([{ key: PASSED_KEY, stamp: time, value: STAMP_ONLY }]);
    return time;
  }

  /** A history that has no row for it yet starts from its last sweep, or from the installation's first day. */
  private async stored(): Promise<number> {
    const { history, now } = this.ports;
    const rows = await history.get([PASSED_KEY, SWEPT_KEY]);
    const [passed = 0, swept = 0] = [PASSED_KEY, SWEPT_KEY].map((key) => rows.get(key)?.stamp);
    const { createdAt = 0 } = (await readEntity(history, "installation", INSTALLATION_KEY)) ?? {};
    return Math.max(passed, swept <= now() ? swept : 0, createdAt);
  }
}
