import { isBehind } from "../../core/calendar.ts";
import { unlessOutage } from "../../core/errors.ts";
import { checkpointIn } from "../../core/feeds/feed-checkpoint.ts";
import type { FeedCache, FeedProgress, FeedSettings } from "../../core/ports/feed-cache.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { boundedQueue, type Queue } from "../../core/queue.ts";
import { firstRows } from "../../core/read-rows.ts";
import type { Reason } from "../../core/shapes.ts";
import { feedCheckpointKey } from "../../schemas/feeds/feed-keys.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import { ifReadable } from "../../schemas/history-values.ts";
import { allPartitions } from "../../schemas/log/partitioner.ts";
import type { Seen } from "../freshness.ts";

/** A cold cache must not flood history. Beyond these a read goes without it, and is partial. */
export const MAX_FEED_FETCHES_RUNNING = 8;
const FETCHES = { running: MAX_FEED_FETCHES_RUNNING, waiting: 2000 };

export const feedQueue = (): Queue => boundedQueue(FETCHES, "Too many feeds are being read.");

export interface FeedPorts {
  feedCache: FeedCache;
  history: HistoryStore;
  partitions: number;
  now: () => number;
  feedSettings: FeedSettings;
  /** Shared by the reads of one process. */
  feedFetches: Queue;
}

/** An older progress only makes `asOf` more modest, so a busy server's reads share one and spare a round trip. */
const KEEP_PROGRESS_MS = 100;
const recentProgress = new WeakMap<FeedPorts, { progress: Map<number, FeedProgress>; readAt: number }>();

/** One request's way to the stores. It goes on without whichever fails, and keeps the reasons to doubt what it read. */
export class FeedRead {
  readonly settings: FeedSettings;
  private readonly ports: FeedPorts;
  private readonly reasons = new Set<Reason>();
  private progress = new Map<number, FeedProgress>();

  private constructor(ports: FeedPorts) {
    this.ports = ports;
    this.settings = ports.feedSettings;
  }

  static async begin(ports: FeedPorts): Promise<FeedRead> {
    const read = new FeedRead(ports);
    const recent = recentProgress.get(ports);
    const isRecent = recent !== undefined && performance.now() - recent.readAt < KEEP_PROGRESS_MS;
    read.progress = isRecent ? recent.progress : ((await read.cached((cache) => cache.progress())) ?? read.progress);
    for (const { position, catchUpTo } of read.progress.values()) if (position < catchUpTo) read.doubt("catching-up");
    const isWhole = read.progress.size === ports.partitions && read.reasons.size === 0;
    if (isWhole && !isRecent) recentProgress.set(ports, { progress: read.progress, readAt: performance.now() });
    const isStale = [...read.progress.values()].some(({ asOf }) => isBehind(asOf, ports.now()));
    if (read.reasons.size === 0 && (isStale || !isWhole)) read.doubt("behind");
    return read;
  }

  get seen(): Seen {
    const asOf = Math.min(...allPartitions(this.ports.partitions).map((each) => this.progress.get(each)?.asOf ?? 0));
    return { asOf: asOf || undefined, reasons: [...this.reasons] };
  }

  /** Whether anything that history should have may be lacking from what was read of it. */
  get lacksHistory(): boolean {
    return [...this.reasons].some((reason) => reason.startsWith("history-"));
  }

  doubt(reason: Reason): void {
    this.reasons.add(reason);
  }

  async cached<T>(call: (cache: FeedCache) => Promise<T>): Promise<T | undefined> {
    if (this.reasons.has("live-unavailable")) return undefined;
    const answer = await unlessOutage(call(this.ports.feedCache).then((value) => ({ value })));
    if (!answer) this.doubt("live-unavailable");
    return answer?.value;
  }

  /** Nothing that may be incomplete goes into the cache. */
  async keep(call: (cache: FeedCache) => Promise<void>): Promise<void> {
    if (!this.lacksHistory && !this.reasons.has("too-many-follows")) await this.cached(call);
  }

  async rows(keys: string[]): Promise<Map<string, HistoryRow>> {
    const partitions = allPartitions(this.ports.partitions);
    const rows = await this.fetch((history) => history.get(keys, partitions.map(feedCheckpointKey)));
    for (const partition of rows ? partitions : []) {
      const checkpoint = rows && this.decoded(() => checkpointIn(rows, partition));
      const { position = -1, catchUpTo = -1 } = checkpoint ?? {};
      if (position < (this.progress.get(partition)?.vouched ?? 0)) this.doubt("history-missing");
      else if (position < catchUpTo) this.doubt("catching-up");
    }
    return rows ?? new Map();
  }

  /** The first rows of each range. */
  async scan(ranges: KeyRange[], limit: number): Promise<HistoryRow[][]> {
    const pages = await Promise.all(ranges.map((range) => this.fetch((history) => firstRows(history, range, limit))));
    // An empty scan proves nothing by itself.
    await this.rows([]);
    return pages.map((page) => page ?? []);
  }

  decoded<T>(decode: () => T): T | undefined {
    const result = ifReadable(() => ({ value: decode() }));
    if (!result) this.doubt("history-damaged");
    return result?.value;
  }

  private async fetch<T>(call: (history: HistoryStore) => Promise<T>): Promise<T | undefined> {
    const { feedFetches, history } = this.ports;
    const isHopeless = this.reasons.has("history-unavailable");
    const answer = isHopeless ? undefined : await unlessOutage(feedFetches(() => call(history)));
    if (answer === undefined) this.doubt("history-unavailable");
    return answer;
  }
}
