import type { SharedValues } from "../../core/ports/shared-values.ts";
import { QUICK_MS, type RedisConnection } from "./redis-connection.ts";

export class RedisShared implements SharedValues {
  private readonly redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.redis = redis;
  }

  async add(name: string, amount: number, keepMs: number): Promise<number> {
    return Number(await this.run(name, { first: "0", amount: String(amount), keepMs: String(keepMs) }));
  }

  offer(name: string, text: string, keepMs: number): Promise<string> {
    return this.run(name, { first: text, keepMs: String(keepMs) });
  }

  private run(name: string, request: object): Promise<string> {
    return this.redis.script("shared", `shared:${name}`, request, QUICK_MS);
  }
}
