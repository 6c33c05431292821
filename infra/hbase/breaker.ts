import { Outage } from "../../core/errors.ts";
import { NoAnswer } from "../deadline.ts";

const PROBE_EVERY_MS = 500;

/**
 * With HBase down, its gateway holds each call for half a minute. So once a call goes unanswered, later ones fail at
 * once, until a probe in the background gets through. No caller ever waits as the probe.
 */
export class Breaker {
  private readonly probe: () => Promise<unknown>;
  private failure: Outage | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(probe: () => Promise<unknown>) {
    this.probe = probe;
  }

  async guard<T>(call: () => Promise<T>): Promise<T> {
    if (this.failure) throw this.failure;
    try {
      return await call();
    } catch (error) {
      if (error instanceof Outage && error.cause instanceof NoAnswer && !this.failure) {
        this.failure = error;
        this.probeLater();
      }
      throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }

  private probeLater(): void {
    if (this.isClosed) return;
    this.timer = setTimeout(async () => {
      try {
        await this.probe();
        this.failure = undefined;
      } catch {
        this.probeLater();
      }
    }, PROBE_EVERY_MS);
  }
}
