import { LRUCache } from "lru-cache";
import type { Counters, Share } from "../../core/ports/shared-values.ts";

/** Of counters, and of shares. Those that were used longest ago make room. */
const MAX_ENTRIES = 100_000;

/** Counters in this process's memory. */
export class OwnCounters implements Counters {
  // With a size in place of `max`, nothing is allocated ahead.
  private readonly counters = new LRUCache<string, number>({ maxSize: MAX_ENTRIES, sizeCalculation: () => 1 });
  private readonly shares = new LRUCache<string, number>({ maxSize: MAX_ENTRIES, sizeCalculation: () => 1 });

  async add(name: string, amount: number, keepMs: number): Promise<number> {
    const sum = (this.counters.get(name) ?? 0) + amount;
    this.counters.set(name, sum, { ttl: keepMs, noUpdateTTL: true });
    return sum;
  }

  async setShare(name: string, share: Share, keepMs: number): Promise<number> {
    const shareName = `${name}:${share.holder}`;
    const others = Math.max(0, (this.counters.get(name) ?? 0) - (this.shares.get(shareName) ?? 0));
    if (others + share.amount > share.limit) return others;
    this.counters.set(name, others + share.amount, { ttl: keepMs, noUpdateTTL: true });
    this.shares.set(shareName, share.amount, { ttl: share.keepMs });
    return others;
  }
}
