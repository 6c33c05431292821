import { EventEmitter } from "node:events";
import type { Cursor, LogRecord, RecordsSlice, Slice, TopicShape } from "../../core/ports/event-log.ts";
import { nextEvent } from "../../core/waiting.ts";
import { mayConcernFeeds } from "../../schemas/feeds/post.ts";
import type { Fetch, Overhearer } from "../log-follower.ts";

/** Longer than an idle counter goes between two proofs. Feeds do not wait for one that has been silent for this long. */
const STALE_MS = 2000;
/** Of one partition. Feeds that fall further behind fetch for themselves. */
const MAX_KEPT_BYTES = 1024 * 1024;

/** Offsets that counting has fetched without a break, and what there is for feeds among them. */
interface Stretch {
  from: number;
  to: number;
  term: number;
  /** Ends in the last record, whatever that is, since a checkpoint needs it as its witness. */
  records: LogRecord[];
  isLastForFeeds: boolean;
  bytes: number;
}

/** How much of a stretch is known to come from the topic of that shape, and to have been all that the partition had. */
interface Proved {
  stretch: Stretch;
  shape: TopicShape;
  fetchedAt: number;
  heardAt: number;
}

/** What counting has fetched, for the feeds of the same process, so that they need not fetch every click again. */
export class OverheardLog implements Overhearer {
  private readonly stretches = new Map<number, Stretch>();
  private readonly proved = new Map<number, Proved>();
  private readonly news = new EventEmitter();
  private hasNews = false;
  private generation: number | undefined;

  hear(cursors: Cursor[], slices: Slice[]): boolean {
    let isWanted = false;
    for (const { partition, offset } of cursors) {
      const slice = slices.find((each) => each.partition === partition);
      if (slice?.kind === "records") isWanted = this.extend(offset, slice) || isWanted;
      else this.forget(partition);
    }
    return isWanted;
  }

  prove({ shape, slices, fetchedAt }: Fetch<Slice>): void {
    if (shape.generation !== this.generation) for (const partition of this.stretches.keys()) this.forget(partition);
    this.generation = shape.generation;
    for (const slice of slices) {
      const { partition } = slice;
      const stretch = this.stretches.get(partition);
      const isCurrent = slice.kind === "records" && slice.atEnd;
      if (!stretch || !isCurrent) this.proved.delete(partition);
      else this.proved.set(partition, { stretch, shape, fetchedAt, heardAt: performance.now() });
    }
    this.hasNews = true;
    this.news.emit("proved");
  }

  /** As a fetch would give it, without the records that are not for feeds. Undefined if they must fetch for themselves. */
  async read(cursors: Cursor[], waitMs: number): Promise<Fetch<Slice> | undefined> {
    if (!this.hasNews && this.covering(cursors)) await nextEvent(this.news, "proved", waitMs);
    const [all, news] = [this.covering(cursors), this.hasNews ? cursors : []];
    this.hasNews = false;
    if (!all) return undefined;
    const slices = news.map(({ partition, offset }, at): Slice => {
      const { to, term, records } = (all[at] as Proved).stretch;
      this.dropBefore(partition, offset);
      return {
        kind: "records",
        partition,
        records: records.filter((record) => record.offset >= offset),
        nextOffset: Math.max(offset, to),
        atEnd: true,
        isHeldBack: false,
        // Apart from the terms of the feeds' own reader.
        term: -1 - term,
      };
    });
    return {
      shape: (all[0] as Proved).shape,
      isProved: true,
      slices,
      fetchedAt: Math.min(...all.map(({ fetchedAt }) => fetchedAt)),
    };
  }

  private covering(cursors: Cursor[]): Proved[] | undefined {
    const all = cursors.flatMap(({ partition, offset }) => {
      const proved = this.proved.get(partition);
      return proved && proved.stretch.from <= offset && performance.now() - proved.heardAt < STALE_MS ? proved : [];
    });
    return all.length === cursors.length ? all : undefined;
  }

  /** A stretch is never changed, so one that is proved stays as it was then. */
  private extend(offset: number, { partition, records, nextOffset, term }: RecordsSlice): boolean {
    const held = this.stretches.get(partition);
    const goesOn = held?.to === offset && held.term === term && held.bytes <= MAX_KEPT_BYTES;
    const before = goesOn ? held : { from: offset, records: [], isLastForFeeds: true, bytes: 0 };
    const wanted = records.filter(({ value }) => mayConcernFeeds(value));
    const last = records.at(-1);
    // Copies, since each is a part of its whole batch.
    const added = [...new Set([...wanted, ...records.slice(-1)])].map((each) => ({
      ...each,
      value: Buffer.from(each.value),
    }));
    const kept = last && !before.isLastForFeeds ? before.records.slice(0, -1) : before.records;
    this.stretches.set(partition, {
      from: before.from,
      to: nextOffset,
      term,
      records: [...kept, ...added],
      isLastForFeeds: last ? wanted.at(-1) === last : before.isLastForFeeds,
      bytes: before.bytes + bytesOf(wanted),
    });
    return wanted.length > 0;
  }

  private dropBefore(partition: number, offset: number): void {
    const held = this.stretches.get(partition);
    if (!held || offset <= held.from) return;
    const records = held.records.filter((record) => record.offset >= offset);
    this.stretches.set(partition, { ...held, from: Math.min(offset, held.to), records, bytes: bytesOf(records) });
  }

  private forget(partition: number): void {
    this.stretches.delete(partition);
    this.proved.delete(partition);
  }
}

const bytesOf = (records: LogRecord[]): number => records.reduce((bytes, { value }) => bytes + value.length, 0);
