import { chunks } from "../../core/collections.ts";
import { MINUTE_MS } from "../../core/limits.ts";
import type { CachedTotals, CacheLimits, HistoryCache } from "../../core/ports/history-cache.ts";
import { packSubject, packTotals, unpackSubject, unpackTotals } from "../../schemas/counts/cached-totals.ts";
import type { RedisConnection } from "./redis-connection.ts";

/** A last use is kept in three bytes, which run round in four times the time to keep. */
const TICKS = 2 ** 24;
const TICKS_TO_KEEP = TICKS / 4;
const TOUCH_AFTER_MS = MINUTE_MS;
const LENGTH_BYTES = 4;

export class RedisCache implements HistoryCache {
  private readonly redis: RedisConnection;
  private readonly limits: CacheLimits;
  private readonly now: () => number;

  constructor(redis: RedisConnection, limits: CacheLimits, now: () => number) {
    this.redis = redis;
    this.limits = limits;
    this.now = now;
  }

  get(subjects: Map<number, string[]>): Promise<CachedTotals> {
    return this.read(subjects, { action: "get", touchAfter: this.ticks(TOUCH_AFTER_MS) });
  }

  peek(partition: number, subjects: string[]): Promise<CachedTotals> {
    return this.read(new Map([[partition, subjects]]), { action: "peek" });
  }

  async *scan(partition: number): AsyncIterable<CachedTotals> {
    for (let cursor: number | undefined; cursor !== 0; ) {
      const [next, ...held] = await this.run([partition], { action: "scan", cursor }, []);
      cursor = Number(String(next));
      const pairs = [...chunks(held, 2)] as [field: Buffer, value: Buffer][];
      yield new Map(pairs.map(([field, value]) => [unpackSubject(field, value), unpackTotals(field, value)]));
    }
  }

  async remove(partition: number, subject: string): Promise<void> {
    await this.run([partition], { action: "remove" }, [[packSubject(subject)]]);
  }

  async set(totals: Map<number, CachedTotals>, partitions: number): Promise<void> {
    const lists = [...totals.values()].map((some) =>
      [...some].flatMap(([subject, row]) => {
        const field = packSubject(subject);
        return [field, packTotals(field, subject, row)];
      }),
    );
    await this.run([...totals.keys()], { action: "set", maxBytes: this.limits.maxBytes / partitions }, lists);
  }

  private async read(subjects: Map<number, string[]>, request: object): Promise<CachedTotals> {
    const fields = [...subjects.values()].map((some) => some.map(packSubject));
    const values = await this.run([...subjects.keys()], request, fields);
    const found: CachedTotals = new Map();
    let at = 0;
    for (const [list, some] of [...subjects.values()].entries()) {
      for (const [index, subject] of some.entries()) {
        const value = values[at++] as Buffer;
        if (value.length > 0) found.set(subject, unpackTotals(fields[list]?.[index] as Buffer, value));
      }
    }
    return found;
  }

  private async run(partitions: number[], request: object, lists: Buffer[][]): Promise<Buffer[]> {
    if (partitions.length === 0) return [];
    const clock = { now: this.ticks(this.now()) % TICKS, keep: TICKS_TO_KEEP };
    const parts = partitions.map((partition, at): [number, Buffer] => [partition, joinList(lists[at] ?? [])]);
    return (await this.redis.scriptOver("cache", parts, (some) => [{ ...request, ...clock }, ...some])).flatMap(
      splitList,
    );
  }

  private ticks(ms: number): number {
    return Math.floor((ms / this.limits.keepMs) * TICKS_TO_KEEP);
  }
}

function joinList(items: Buffer[]): Buffer {
  const list = Buffer.allocUnsafe(items.reduce((size, item) => size + LENGTH_BYTES + item.length, 0));
  let at = 0;
  for (const item of items) {
    list.set(item, list.writeUInt32BE(item.length, at));
    at += LENGTH_BYTES + item.length;
  }
  return list;
}

function splitList(list: Buffer): Buffer[] {
  const items: Buffer[] = [];
  for (let at = 0; at < list.length; ) {
    const start = at + LENGTH_BYTES;
    at = start + list.readUInt32BE(at);
    items.push(list.subarray(start, at));
  }
  return items;
}
