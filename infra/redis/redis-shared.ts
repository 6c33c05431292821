import type { Share, SharedValues } from "../../core/ports/shared-values.ts";
import { QUICK_MS, type RedisConnection } from "./redis-connection.ts";

export class RedisShared implements SharedValues {
  private readonly redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.redis = redis;
  }

  async add(name: string, amount: number, keepMs: number): Promise<number> {
    return Number(await this.run("add", name, { amount, keepMs }));
  }

  async setShare(name: string, share: Share, keepMs: number): Promise<number> {
    return Number(await this.run("setShare", name, { ...share, shareMs: share.keepMs, keepMs }));
  }

  offer(name: string, text: string, keepMs: number): Promise<string> {
    return this.run("offer", name, { text, keepMs });
  }

  async advance(name: string, time: number, maxLeadMs: number): Promise<number> {
    return Number(await this.run("advance", name, { time, maxLeadMs }));
  }

  private run(operation: keyof SharedValues, name: string, given: Record<string, string | number>): Promise<string> {
    const texts = Object.fromEntries(Object.entries(given).map(([field, value]) => [field, String(value)]));
    return this.redis.script("shared", `shared:${name}`, { operation, ...texts }, QUICK_MS);
  }
}
