import type { HistoryCache } from "../../core/ports/history-cache.ts";
import { type CachedRow, decodeCachedRow, encodeCachedRow } from "../../schemas/live-values.ts";
import type { RedisConnection } from "./redis-connection.ts";

export class RedisCache implements HistoryCache {
  private readonly redis: RedisConnection;
  private readonly keepMs: string;

  constructor(redis: RedisConnection, keepMs: number) {
    this.redis = redis;
    this.keepMs = String(keepMs);
  }

  get(partition: number, rows: string[]): Promise<Map<string, CachedRow>> {
    return this.read(partition, { rows, keepMs: this.keepMs });
  }

  peek(partition: number, rows: string[]): Promise<Map<string, CachedRow>> {
    return this.read(partition, { rows });
  }

  rowNames(partition: number): AsyncIterable<string[]> {
    return this.redis.pages("cache-names", partition);
  }

  async set(partition: number, rows: Map<string, CachedRow>): Promise<void> {
    const flat = [...rows].flatMap(([row, cached]) => [row, encodeCachedRow(cached)]);
    await this.redis.script("cache-set", partition, { rows: flat, keepMs: this.keepMs });
  }

  private async read(partition: number, request: { rows: string[]; keepMs?: string }): Promise<Map<string, CachedRow>> {
    // A missing value is null, or false where the connection speaks RESP3.
    const values = await this.redis.script<(string | null | false)[]>("cache-get", partition, request);
    const found = new Map<string, CachedRow>();
    for (const [index, value] of values.entries()) {
      const cached = value ? decodeCachedRow(value) : undefined;
      if (cached) found.set(request.rows[index] as string, cached);
    }
    return found;
  }
}
