import { chunks } from "../../core/collections.ts";
import type { TallyhouseError } from "../../core/errors.ts";
import {
  feedsMissing,
  readFeedCheckpoint,
  readVouched,
  writeFeedCheckpoint,
} from "../../core/feeds/feed-checkpoint.ts";
import { targetOf } from "../../core/feeds/feed-rows.ts";
import type { Codec } from "../../core/log/codec.ts";
import { noteTruncation, type Reached, witnessAfter } from "../../core/log/truncation.ts";
import type { EventLog, LogReader, RecordsSlice, Slice } from "../../core/ports/event-log.ts";
import type { FeedCache, FeedProgress } from "../../core/ports/feed-cache.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { pause } from "../../core/waiting.ts";
import { mayConcernFeeds } from "../../schemas/feeds/post.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";
import { Failures, IDLE_CHECK_MS } from "../failures.ts";
import { LogWatch } from "../log-watch.ts";
import { type FeedRecord, writeFeedBatch } from "./feed-batch.ts";

/** Bounds the one step in which the cache takes a batch. */
const RECORDS_PER_BATCH = 1000;
/** Between posts and follows, history's checkpoint follows the clicks only this often. */
const CHECKPOINT_MS = 5000;
/** After a fetch of nothing but other events. Following those as closely as counting does would cost as much. */
const REST_MS = 100;

export interface FeedProcessorPorts {
  log: EventLog;
  codec: Codec;
  history: HistoryStore;
  feedCache: FeedCache;
  partitions: number;
  now: () => number;
}

interface Standing extends FeedProgress, Reached {
  publishedAt: number;
  vouchedAt: number;
}

/** Follows the activity log's posts and follows into history, and tells the cache. Counting shares nothing with it. */
export class FeedProcessor {
  private readonly ports: FeedProcessorPorts;
  private readonly reader: LogReader;
  private readonly watch: LogWatch;
  private readonly standings = new Map<number, Standing>();
  private restsUntil = 0;

  constructor(ports: FeedProcessorPorts) {
    this.ports = ports;
    this.reader = ports.log.openReader("activity");
    this.watch = new LogWatch(ports, "activity");
  }

  /** Fetches once and applies what came. One partition's trouble does not hold up the others, and is returned. */
  async step(partitions: number[], waitMs: number): Promise<Map<number, TallyhouseError>> {
    const failures = new Failures((partition) => this.standings.delete(partition));
    const lost = partitions.filter((partition) => !this.standings.has(partition));
    await Promise.all(lost.map((partition) => failures.attempt(partition, this.locate(partition))));
    const cursors = partitions.flatMap((partition) => {
      const standing = this.standings.get(partition);
      return standing ? [{ partition, offset: offsetOf(standing.position) }] : [];
    });
    if (cursors.length === 0) return failures.byPartition;

    const restMs = Math.min(waitMs, this.restsUntil - performance.now());
    if (restMs > 0) await pause(restMs);
    const fetchedAt = this.ports.now();
    const { shape, slices } = await this.reader.read(cursors, lost.length > 0 ? 0 : waitMs);
    if (areOtherEvents(slices)) this.restsUntil = performance.now() + REST_MS;
    await Promise.all(slices.map((slice) => failures.attempt(slice.partition, this.take(slice, shape, fetchedAt))));
    return failures.byPartition;
  }

  async close(): Promise<void> {
    await Promise.all([this.reader.close(), this.watch.close()]);
  }

  /** Goes on from whichever of history and the cache is behind. A cache that cannot be brought up starts again. */
  private async locate(partition: number): Promise<void> {
    const { log, history, feedCache } = this.ports;
    const cached = (await feedCache.progress()).get(partition);
    let checkpoint = await readFeedCheckpoint(history, partition);
    const { firstOffset = 0, nextOffset = 0 } = (await log.ranges("activity"))[partition] ?? {};
    const generation = (await log.describe("activity"))?.generation ?? 0;
    const isInLog = (position: Position): boolean =>
      position >= positionOf(generation, firstOffset) && position <= positionOf(generation, nextOffset);

    if (!checkpoint && isInLog(positionOf(1, 0))) {
      checkpoint = { position: positionOf(1, 0), catchUpTo: positionOf(1, nextOffset) };
      await writeFeedCheckpoint(history, partition, checkpoint);
    }
    if (checkpoint && generationOf(checkpoint.position) === generation && offsetOf(checkpoint.position) > nextOffset) {
      throw await noteTruncation(history, { topic: "activity", partition }, checkpoint.position);
    }
    if (!checkpoint || !isInLog(checkpoint.position)) throw feedsMissing(partition);
    const { witness, ...stored } = checkpoint;
    const progress = { ...stored, vouched: checkpoint.position, asOf: 0 };
    if (cached && isInLog(cached.position) && cached.vouched <= checkpoint.position) {
      progress.position = Math.min(cached.position, checkpoint.position);
      progress.asOf = cached.asOf;
    } else {
      await feedCache.restart(partition, progress);
    }
    const never = Number.NEGATIVE_INFINITY;
    this.watch.forget(partition);
    this.standings.set(partition, { ...progress, witness, publishedAt: never, vouchedAt: never });
  }

  private async take(fetched: Slice, { generation }: { generation: number }, fetchedAt: number): Promise<void> {
    const { partition } = fetched;
    const standing = this.standings.get(partition) as Standing;
    const { position, publishedAt } = standing;
    const isTrimmed = fetched.kind === "out-of-range" && offsetOf(position) < fetched.held.firstOffset;
    if (isTrimmed || generation !== generationOf(position)) return this.locate(partition);
    const slice = await this.watch.admit<RecordsSlice>(fetched, standing);
    standing.witness = witnessAfter(generation, slice.records, standing.witness);
    const end = positionOf(generation, slice.nextOffset);
    if (end === position && Math.abs(fetchedAt - publishedAt) < IDLE_CHECK_MS) return;

    const lastArrival = slice.records.at(-1)?.arrivedAt ?? 0;
    const batches = [...chunks(await this.feedRecords(slice, generation), RECORDS_PER_BATCH)];
    for (const [index, records] of (batches.length > 0 ? batches : [[]]).entries()) {
      const next = batches[index + 1]?.[0]?.position;
      const asOf = next ? 0 : slice.atEnd ? fetchedAt : lastArrival;
      if (!(await this.apply(partition, records, next ?? end, asOf))) return void this.standings.delete(partition);
    }
  }

  private async feedRecords(slice: RecordsSlice, generation: number): Promise<FeedRecord[]> {
    const { codec, partitions } = this.ports;
    const likely = slice.records.filter(({ value }) => mayConcernFeeds(value));
    return (await codec.decodeActivity(likely, slice.partition, partitions)).flatMap((decoded) => {
      const target = decoded.kind === "record" ? targetOf(decoded.record) : undefined;
      if (decoded.kind !== "record" || !target) return [];
      return { record: decoded.record, position: positionOf(generation, decoded.offset), target };
    });
  }

  /** False if the cache is no longer where the batch starts. */
  private async apply(partition: number, records: FeedRecord[], to: Position, asOf: number): Promise<boolean> {
    const { history, feedCache, now } = this.ports;
    const standing = this.standings.get(partition) as Standing;
    const { position: from, catchUpTo, witness } = standing;
    const changes = await writeFeedBatch(history, { partition, vouched: standing.vouched, to }, records);

    const endsCatchUp = standing.vouched < catchUpTo && to >= catchUpTo;
    if (records.length > 0 || endsCatchUp || Math.abs(now() - standing.vouchedAt) >= CHECKPOINT_MS) {
      // If history was wiped meanwhile, a new checkpoint would vouch for rows that are gone.
      await readVouched(history, partition, [], standing.vouched);
      if (to > standing.vouched) await writeFeedCheckpoint(history, partition, { position: to, catchUpTo, witness });
      Object.assign(standing, { vouched: Math.max(standing.vouched, to), vouchedAt: now() });
    }
    Object.assign(standing, { position: to, asOf: asOf || standing.asOf, publishedAt: now() });
    const progress = { position: to, vouched: standing.vouched, catchUpTo, asOf: standing.asOf };
    return feedCache.publish(partition, from, progress, changes);
  }
}

/** True if there are records, they are all that the log has, and none is for feeds. */
function areOtherEvents(slices: Slice[]): boolean {
  const isOther = (slice: Slice): boolean =>
    slice.kind === "records" && slice.atEnd && !slice.records.some(({ value }) => mayConcernFeeds(value));
  return slices.some((slice) => slice.kind === "records" && slice.records.length > 0) && slices.every(isOther);
}
