import { chunks } from "../../core/collections.ts";
import type {
  FeedCache,
  FeedChanges,
  FeedProgress,
  FeedSettings,
  Fill,
  Inbox,
  Range,
  Timeline,
} from "../../core/ports/feed-cache.ts";
import type { Position } from "../../schemas/log/position.ts";
import { fanOutLimits, listedFor, newVersion, useTime } from "../feed-lists.ts";
import { type List, listOf } from "./read-reply.ts";
import { FEEDS_SLOT, flatten, type RedisConnection } from "./redis-connection.ts";

/** Beyond it the posts that were cached first go, and come back when they are next read. */
const MAX_POST_BYTES = 128 * 1024 * 1024;
/** So that no one call holds Redis for long. */
const NAMES_PER_CALL = 500;

type ListReply = [version: string, horizon: string, places: string];

export class RedisFeeds implements FeedCache {
  private readonly redis: RedisConnection;
  private readonly settings: FeedSettings;
  private readonly now: () => number;

  constructor(redis: RedisConnection, settings: FeedSettings, now: () => number) {
    this.redis = redis;
    this.settings = settings;
    this.now = now;
  }

  async progress(): Promise<Map<number, FeedProgress>> {
    const fields = [...chunks(listOf(await this.run<List<string>>("progress")), 2)].filter(
      ([name]) => name !== "era" && name !== "evictions",
    );
    return new Map(
      fields.map(([partition, text = ""]) => {
        const [position = 0, vouched = 0, catchUpTo = 0, asOf = 0] = text.split(" ").map(Number);
        return [Number(partition), { position, vouched, catchUpTo, asOf }];
      }),
    );
  }

  publish(partition: number, from: Position, progress: FeedProgress, changes: FeedChanges): Promise<boolean> {
    return this.run("publish", {
      ...progressRequest(partition, progress),
      ...changes,
      posts: flatten(changes.posts),
      from: String(from),
      to: String(progress.position),
      listed: listedFor(this.settings, changes),
      ...fanOutLimits(this.settings),
    });
  }

  async restart(partition: number, progress: FeedProgress): Promise<void> {
    await this.run("restart", progressRequest(partition, progress));
  }

  async clear(): Promise<void> {
    await this.run("clear");
  }

  async deliver(maxWrites: number): Promise<number | null> {
    const writes = await this.run<number | false>("deliver", { maxWrites });
    return writes === false ? null : writes;
  }

  sweep(): Promise<boolean> {
    return this.run("sweep", { usedBefore: String(this.now() - this.settings.activeMs) });
  }

  async inbox(reader: string, range: Range): Promise<Inbox> {
    const request = { reader, ...range, usedAt: String(useTime(this.now())) };
    const [list, isSubscribed, merged] = await this.run<[ListReply, boolean, List<string>]>("inbox", request);
    return { ...timelineOf(list), isSubscribed, merged: listOf(merged) };
  }

  async following(reader: string): Promise<string[]> {
    return listOf(await this.run<List<string>>("following", { reader }));
  }

  async subscribe(reader: string, expected: string, authors: string[]): Promise<void> {
    await this.run("subscribe", { reader, expected, authors });
  }

  async outboxes(authors: string[], range: Range): Promise<Timeline[]> {
    const found: Timeline[] = [];
    for (const some of chunks(authors, NAMES_PER_CALL)) {
      const request = { authors: some, ...range, usedAt: String(useTime(this.now())) };
      found.push(...(await this.run<ListReply[]>("outboxes", request)).map(timelineOf));
    }
    return found;
  }

  async fill(fills: Fill[]): Promise<void> {
    for (const some of chunks(fills, NAMES_PER_CALL)) await this.run("fill", { fills: some });
  }

  async posts(ids: string[]): Promise<{ version: string; rows: Map<string, string> }> {
    const version = newVersion();
    const rows = new Map<string, string>();
    for (const some of chunks(ids, NAMES_PER_CALL)) {
      for (const [index, row] of (await this.run<(string | false)[]>("posts", { ids: some, version })).entries()) {
        if (row !== false) rows.set(some[index] as string, row);
      }
    }
    return { version, rows };
  }

  async fillPosts(expected: string, rows: Map<string, string>): Promise<void> {
    await this.run("fillPosts", { expected, posts: flatten(rows) });
  }

  private async run<Reply>(action: keyof FeedCache, fields: object = {}): Promise<Reply> {
    const { capacity } = this.settings;
    const request = { action, version: newVersion(), capacity, maxPostBytes: MAX_POST_BYTES, ...fields };
    for (;;) {
      const reply = await this.redis.script<string | null>("feeds", FEEDS_SLOT, request);
      if (reply !== null) return JSON.parse(reply)[0];
    }
  }
}

function progressRequest(partition: number, { position, vouched, catchUpTo, asOf }: FeedProgress): object {
  return { partition: String(partition), progress: [position, vouched, catchUpTo, asOf].join(" ") };
}

function timelineOf([version, horizon, places]: ListReply): Timeline {
  return { version, horizon, places: places === "" ? [] : places.split(" ") };
}
