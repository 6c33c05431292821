import { type ApiKey, hasScope } from "../core/api-keys.ts";
import { OverLimit, unlessOutage } from "../core/errors.ts";
import { DAY_MS, MINUTE_MS } from "../core/limits.ts";
import type { SharedValues } from "../core/ports/shared-values.ts";

const ALLOWANCES = {
  requestsPerMinute: { windowMs: MINUTE_MS, code: "rate-limited", of: "requests a minute" },
  linksPerDay: { windowMs: DAY_MS, code: "quota-exceeded", of: "new links a day" },
};
type Allowance = keyof typeof ALLOWANCES;

/** For keys that have no figure of their own and are not an administrator's. */
export type DefaultAllowances = Record<Allowance, number>;

export interface AllowancePorts {
  shared: SharedValues;
  allowances: DefaultAllowances;
  now: () => number;
}

export type Refund = (amount: number) => Promise<unknown>;

/**
 * Takes from what a key may do in this minute or UTC day, on all edges together, or throws and takes nothing. While the
 * counters are out of reach everything passes: events must not stop because Redis has.
 */
export async function spend(ports: AllowancePorts, key: ApiKey, allowance: Allowance, amount: number): Promise<Refund> {
  const limit = key[allowance] ?? (hasScope(key, "admin") ? undefined : ports.allowances[allowance]);
  if (limit === undefined || amount === 0) return async () => {};
  const { windowMs, code, of } = ALLOWANCES[allowance];
  const now = ports.now();
  const name = `${allowance}:${key.hash}:${Math.floor(now / windowMs)}`;
  const add = (change: number) => unlessOutage(ports.shared.add(name, change, windowMs));

  const spent = await add(amount);
  if (spent === undefined) return async () => {};
  if (spent <= limit) return async (unused) => unused > 0 && add(-unused);
  await add(-amount);
  const left = Math.max(0, limit - spent + amount);
  throw new OverLimit(code, `This key is allowed ${limit} ${of}, and has ${left} left.`, windowMs - (now % windowMs));
}
