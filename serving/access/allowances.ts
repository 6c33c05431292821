import { type ApiKey, hasScope } from "../../core/access/api-keys.ts";
import type { Directory } from "../../core/access/directory.ts";
import { OverLimit, unlessOutage } from "../../core/errors.ts";
import { DAY_MS, HOUR_MS, MAX_CORRECTIONS_PER_HOUR, MINUTE_MS } from "../../core/limits.ts";
import type { Counters } from "../../core/ports/shared-values.ts";
import { DEFAULT_WORKSPACE } from "../../schemas/access/workspace-names.ts";
import { OwnCounters } from "./own-counters.ts";

const ALLOWANCES = {
  requestsPerMinute: { windowMs: MINUTE_MS, code: "rate-limited", of: "requests a minute" },
  linksPerDay: { windowMs: DAY_MS, code: "quota-exceeded", of: "new links a day" },
};
type Allowance = keyof typeof ALLOWANCES;

/** Far longer than an attempt takes. A later one finds its links made, and asks for nothing. */
const RESERVATION_MS = 10 * MINUTE_MS;
const NO_LIMIT = Number.MAX_SAFE_INTEGER;

/** For workspaces that have no figure of their own, and for such keys unless they are an administrator's. */
export type DefaultAllowances = Record<Allowance, number>;

interface Ports {
  shared: Counters;
  allowances: DefaultAllowances;
  directory: Pick<Directory, "workspace">;
  now: () => number;
}

/** One holder's allowance in the current minute or day. */
interface Window {
  name: string;
  limit: number;
  windowMs: number;
  refusal(spent: number): OverLimit;
}

/** Replaces a reservation with what was used of it. */
export type Settle = (used: number) => Promise<unknown>;

/**
 * Holds keys and workspaces to what they may do in this minute or UTC day, on all edges together. Each process also counts its own part,
 * and so enforces the limits alone while the shared counters are out of reach, or after they were lost.
 */
export class Limiter {
  private readonly ports: Ports;
  private readonly own = new OwnCounters();

  constructor(ports: Ports) {
    this.ports = ports;
  }

  /** Throws if the key or its workspace has no request left. */
  async countRequest(key: ApiKey): Promise<void> {
    const windows = this.windowsOf(key, "requestsPerMinute");
    const add = (amount: number) => Promise.all(windows.map(({ name, windowMs }) => this.add(name, amount, windowMs)));
    const refusal = refusalOf(
      windows,
      (await add(1)).map((spent) => spent - 1),
      1,
    );
    if (!refusal) return;
    await add(-1);
    throw refusal;
  }

  /** As `countRequest`, for one that reads the archive. */
  async countCorrection({ isOperator, workspace }: ApiKey): Promise<void> {
    if (isOperator) return;
    const now = this.ports.now();
    const name = `corrections:${workspace}:${Math.floor(now / HOUR_MS)}`;
    if ((await this.add(name, 1, HOUR_MS)) <= MAX_CORRECTIONS_PER_HOUR) return;
    const message = `A workspace is allowed ${MAX_CORRECTIONS_PER_HOUR} requests about retractions and erasures an hour.`;
    throw new OverLimit("rate-limited", message, HOUR_MS - (now % HOUR_MS));
  }

  /** All the attempts at one request have one reservation. Throws, and takes nothing, if the links do not fit. */
  async reserveLinks(key: ApiKey, request: string, links: number): Promise<Settle> {
    const windows = this.windowsOf(key, "linksPerDay");
    const hold = (amount: number, isLimited: boolean) =>
      Promise.all(
        windows.map(({ name, limit, windowMs }) => {
          const share = { holder: request, amount, limit: isLimited ? limit : NO_LIMIT, keepMs: RESERVATION_MS };
          return this.inBoth((counters) => counters.setShare(name, share, windowMs));
        }),
      );
    const refusal = refusalOf(windows, await hold(links, true), links);
    if (!refusal) return (used) => hold(used, false);
    await hold(0, false);
    throw refusal;
  }

  /** Gives the counter's new value. */
  add(name: string, amount: number, keepMs: number): Promise<number> {
    return this.inBoth((counters) => counters.add(name, amount, keepMs));
  }

  /** Gives the greater count. */
  private async inBoth(change: (counters: Counters) => Promise<number>): Promise<number> {
    const [own, shared = 0] = await Promise.all([change(this.own), unlessOutage(change(this.ports.shared))]);
    return Math.max(own, shared);
  }

  /** The key's own, and its workspace's, where they have such a limit. `default` has none as a whole. */
  private windowsOf(key: ApiKey, allowance: Allowance): Window[] {
    const { allowances, directory } = this.ports;
    const { windowMs, code, of } = ALLOWANCES[allowance];
    const now = this.ports.now();
    const windowOf = (holder: string, id: string, limit: number): Window => ({
      name: `${allowance}:${id}:${Math.floor(now / windowMs)}`,
      limit,
      windowMs,
      refusal(spent) {
        const message = `This ${holder} is allowed ${limit} ${of}, and has ${Math.max(0, limit - spent)} left.`;
        return new OverLimit(code, message, windowMs - (now % windowMs));
      },
    });
    const own = key[allowance] ?? (hasScope(key, "admin") ? undefined : allowances[allowance]);
    const windows = own === undefined ? [] : [windowOf("key", key.hash, own)];
    if (key.isOperator || key.workspace === DEFAULT_WORKSPACE) return windows;
    const common = directory.workspace(key.workspace)?.[allowance] ?? allowances[allowance];
    return [...windows, windowOf("workspace", `workspace ${key.workspace}`, common)];
  }
}

/** Of the first window that has no room for so much more than it has spent. */
function refusalOf(windows: Window[], spent: number[], more: number): OverLimit | undefined {
  const full = windows.findIndex(({ limit }, at) => (spent[at] as number) + more > limit);
  return windows[full]?.refusal(spent[full] as number);
}
