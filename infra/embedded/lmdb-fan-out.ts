import type { Database } from "lmdb";
import type { FeedChanges } from "../../core/ports/feed-cache.ts";
import { LIVE_FORMAT } from "../../schemas/counts/live-values.ts";
import type { Place } from "../../schemas/feeds/feed-keys.ts";
import type { FanOutLimits } from "../feed-lists.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { LmdbSets } from "./lmdb-sets.ts";
import type { LmdbTimelines } from "./lmdb-timelines.ts";

export const inboxOf = (reader: string): string => `i${reader}`;
export const outboxOf = (author: string): string => `o${author}`;
const followingOf = (reader: string): string => `f${reader}`;
const readersOf = (author: string): string => `r${author}`;
/** An author is merged while anything holds them there: a delivery that waits, or having been skipped. */
const holdsOf = (author: string): string => `h${author}`;
const MERGED = "merged";
const SKIPPED = "skipped";

interface Delivery {
  author: string;
  places: Place[];
  /** For an author who comes back under the threshold, and has posts that no inbox got. */
  empties: boolean;
  /** The last reader that it has reached. */
  after: string;
}

/** Who is subscribed to whom, and the posts on their way to them. Calls are made within the caller's transaction. */
export class LmdbFanOut {
  private readonly sets: LmdbSets;
  private readonly deliveries: Database<Delivery, number>;
  private readonly lists: LmdbTimelines;
  private readonly limits: FanOutLimits;

  constructor(file: LmdbFile, lists: LmdbTimelines, limits: FanOutLimits) {
    this.sets = new LmdbSets(file, `subscriptions.${LIVE_FORMAT}`);
    this.deliveries = file.table(`deliveries.${LIVE_FORMAT}`, { encoding: "json" });
    this.lists = lists;
    this.limits = limits;
  }

  get tables(): Database[] {
    return [this.deliveries, ...this.sets.tables];
  }

  get isIdle(): boolean {
    return this.deliveryNumber(false) === undefined;
  }

  isSubscribed(reader: string): boolean {
    return this.sets.size(followingOf(reader)) > 0;
  }

  following(reader: string): string[] {
    return this.sets.range(followingOf(reader));
  }

  merged(reader: string): string[] {
    const sets = [MERGED, followingOf(reader)].sort((a, b) => this.sets.size(a) - this.sets.size(b));
    return this.sets.range(sets[0] as string).filter((author) => this.sets.has(sets[1] as string, author));
  }

  join(reader: string, author: string): boolean {
    this.sets.add(readersOf(author), reader);
    return this.sets.add(followingOf(reader), author);
  }

  unsubscribe(reader: string): void {
    for (const author of this.following(reader)) this.leave(reader, author);
  }

  follow({ reader, author, on }: FeedChanges["follows"][number]): void {
    if (this.lists.versionOf(inboxOf(reader)) === undefined) return;
    const size = this.sets.size(followingOf(reader));
    if (size > this.limits.maxFollowing) this.unsubscribe(reader);
    else if (size > 0 && !(on ? this.join(reader, author) : this.leave(reader, author))) return;
    this.lists.empty(inboxOf(reader));
  }

  list({ author, places, to }: FeedChanges["listed"][number]): void {
    if (this.lists.versionOf(outboxOf(author)) !== undefined) this.lists.add(outboxOf(author), places);
    const readers = this.sets.size(readersOf(author));
    if (readers === 0) return;
    const [first = 1, last = 0] = [this.deliveryNumber(false), this.deliveryNumber(true)];
    if (to) {
      for (const reader of to) if (this.sets.has(readersOf(author), reader)) this.lists.add(inboxOf(reader), places);
    } else if (readers > this.limits.pushLimit || last - first + 1 >= this.limits.maxDeliveries) {
      this.hold(author, SKIPPED);
    } else {
      this.hold(author, String(last + 1));
      this.deliveries.putSync(last + 1, { author, places, empties: this.release(author, SKIPPED), after: "" });
    }
  }

  deliver(maxWrites: number): number {
    let writes = 0;
    for (let work = 0; work < maxWrites; ) {
      const number = this.deliveryNumber(false);
      if (number === undefined) break;
      const delivery = this.deliveries.get(number) as Delivery;
      const { author, places, empties, after } = delivery;
      const wanted = Math.ceil((maxWrites - work) / places.length);
      const readers = this.sets.range(readersOf(author), after, wanted);
      for (const reader of readers) {
        if (empties) this.lists.empty(inboxOf(reader));
        else this.lists.add(inboxOf(reader), places);
      }
      writes += readers.length * places.length;
      work += readers.length * places.length + 1;
      if (readers.length === wanted) {
        this.deliveries.putSync(number, { ...delivery, after: readers.at(-1) as string });
      } else {
        this.deliveries.removeSync(number);
        this.release(author, String(number));
      }
    }
    return writes;
  }

  private deliveryNumber(reverse: boolean): number | undefined {
    return [...this.deliveries.getKeys({ limit: 1, reverse })][0];
  }

  private leave(reader: string, author: string): boolean {
    this.sets.remove(readersOf(author), reader);
    if (this.sets.size(readersOf(author)) === 0) this.release(author, SKIPPED);
    return this.sets.remove(followingOf(reader), author);
  }

  private hold(author: string, reason: string): void {
    this.sets.add(holdsOf(author), reason);
    this.sets.add(MERGED, author);
  }

  private release(author: string, reason: string): boolean {
    const wasHeld = this.sets.remove(holdsOf(author), reason);
    if (this.sets.size(holdsOf(author)) === 0) this.sets.remove(MERGED, author);
    return wasHeld;
  }
}
