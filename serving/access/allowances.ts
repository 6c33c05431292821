import { type ApiKey, hasScope } from "../../core/access/api-keys.ts";
import { OverLimit, unlessOutage } from "../../core/errors.ts";
import { DAY_MS, MINUTE_MS } from "../../core/limits.ts";
import type { Counters } from "../../core/ports/shared-values.ts";
import { OwnCounters } from "./own-counters.ts";

const ALLOWANCES = {
  requestsPerMinute: { windowMs: MINUTE_MS, code: "rate-limited", of: "requests a minute" },
  linksPerDay: { windowMs: DAY_MS, code: "quota-exceeded", of: "new links a day" },
};
type Allowance = keyof typeof ALLOWANCES;

/** Far longer than an attempt takes. A later one finds its links made, and asks for nothing. */
const RESERVATION_MS = 10 * MINUTE_MS;
const NO_LIMIT = Number.MAX_SAFE_INTEGER;

/** For keys that have no figure of their own and are not an administrator's. */
export type DefaultAllowances = Record<Allowance, number>;

interface Ports {
  shared: Counters;
  allowances: DefaultAllowances;
  now: () => number;
}

/** Replaces a reservation with what was used of it. */
export type Settle = (used: number) => Promise<unknown>;

/**
 * Holds keys to what they may do in this minute or UTC day, on all edges together. Each process also counts its own part,
 * and so enforces the limits alone while the shared counters are out of reach, or after they were lost.
 */
export class Limiter {
  private readonly ports: Ports;
  private readonly own = new OwnCounters();

  constructor(ports: Ports) {
    this.ports = ports;
  }

  /** Throws if the key has no request left. */
  async countRequest(key: ApiKey): Promise<void> {
    const window = this.windowOf(key, "requestsPerMinute");
    if (!window) return;
    const add = (amount: number) => this.inBoth((counters) => counters.add(window.name, amount, window.windowMs));
    const spent = await add(1);
    if (spent <= window.limit) return;
    await add(-1);
    throw window.refusal(spent - 1);
  }

  /** All the attempts at one request have one reservation. Throws, and takes nothing, if the links do not fit. */
  async reserveLinks(key: ApiKey, request: string, links: number): Promise<Settle> {
    const window = this.windowOf(key, "linksPerDay");
    if (!window) return async () => {};
    const hold = (amount: number, limit: number): Promise<number> => {
      const share = { holder: request, amount, limit, keepMs: RESERVATION_MS };
      return this.inBoth((counters) => counters.setShare(window.name, share, window.windowMs));
    };
    const spent = await hold(links, window.limit);
    if (spent + links <= window.limit) return (used) => hold(used, NO_LIMIT);
    await hold(0, NO_LIMIT);
    throw window.refusal(spent);
  }

  /** Gives the greater count. */
  private async inBoth(change: (counters: Counters) => Promise<number>): Promise<number> {
    const [own, shared = 0] = await Promise.all([change(this.own), unlessOutage(change(this.ports.shared))]);
    return Math.max(own, shared);
  }

  /** Undefined if the key has no such limit. */
  private windowOf(key: ApiKey, allowance: Allowance) {
    const limit = key[allowance] ?? (hasScope(key, "admin") ? undefined : this.ports.allowances[allowance]);
    if (limit === undefined) return undefined;
    const { windowMs, code, of } = ALLOWANCES[allowance];
    const now = this.ports.now();
    const refusal = (spent: number): OverLimit => {
      const message = `This key is allowed ${limit} ${of}, and has ${Math.max(0, limit - spent)} left.`;
      return new OverLimit(code, message, windowMs - (now % windowMs));
    };
    return { name: `${allowance}:${key.hash}:${Math.floor(now / windowMs)}`, limit, windowMs, refusal };
  }
}
