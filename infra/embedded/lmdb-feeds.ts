import type { Database } from "lmdb";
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
import { LIVE_FORMAT } from "../../schemas/counts/live-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import { fanOutLimits, listedFor, useTime } from "../feed-lists.ts";
import { inboxOf, LmdbFanOut, outboxOf } from "./lmdb-fan-out.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { LmdbTimelines } from "./lmdb-timelines.ts";

const LISTS_PER_SWEEP = 20;

export class LmdbFeeds implements FeedCache {
  private readonly file: LmdbFile;
  private readonly settings: FeedSettings;
  private readonly now: () => number;
  private readonly partitions: Database<FeedProgress, number>;
  private readonly lists: LmdbTimelines;
  private readonly fanOut: LmdbFanOut;

  constructor(file: LmdbFile, settings: FeedSettings, now: () => number) {
    this.file = file;
    this.settings = settings;
    this.now = now;
    this.partitions = file.table(`progress.${LIVE_FORMAT}`, { encoding: "json" });
    this.lists = new LmdbTimelines(file, settings.capacity);
    this.fanOut = new LmdbFanOut(file, this.lists, fanOutLimits(settings));
  }

  async progress(): Promise<Map<number, FeedProgress>> {
    return this.file.read(() => new Map(this.partitions.getRange().map(({ key, value }) => [key, value] as const)));
  }

  publish(partition: number, from: Position, progress: FeedProgress, changes: FeedChanges): Promise<boolean> {
    return this.file.write(() => {
      const position = this.partitions.get(partition)?.position ?? 0;
      if (position < from) return false;
      if (position <= progress.position) this.partitions.putSync(partition, progress);
      if (position >= progress.position) return true;
      for (const follow of changes.follows) this.fanOut.follow(follow);
      for (const listed of listedFor(this.settings, changes)) this.fanOut.list(listed);
      return true;
    });
  }

  restart(partition: number, progress: FeedProgress): Promise<void> {
    return this.file.write(() => {
      this.forget();
      this.partitions.putSync(partition, progress);
    });
  }

  clear(): Promise<void> {
    return this.file.write(() => this.forget());
  }

  async deliver(maxWrites: number): Promise<number | null> {
    return this.file.read(() => this.fanOut.isIdle) ? null : this.file.write(() => this.fanOut.deliver(maxWrites));
  }

  sweep(): Promise<boolean> {
    return this.file.write(() => {
      for (let removed = 0; removed < LISTS_PER_SWEEP; removed++) {
        const name = this.lists.removeUnused(this.now() - this.settings.activeMs);
        if (name === undefined) return false;
        if (name === inboxOf(name.slice(1))) this.fanOut.unsubscribe(name.slice(1));
      }
      return true;
    });
  }

  inbox(reader: string, range: Range): Promise<Inbox> {
    return this.opened([inboxOf(reader)], range, ([list]) => ({
      ...(list as Timeline),
      isSubscribed: this.fanOut.isSubscribed(reader),
      merged: this.fanOut.merged(reader),
    }));
  }

  async following(reader: string): Promise<string[]> {
    return this.file.read(() => this.fanOut.following(reader));
  }

  subscribe(reader: string, version: string, authors: string[]): Promise<void> {
    return this.file.write(() => {
      if (this.lists.versionOf(inboxOf(reader)) !== version) return;
      for (const author of authors) this.fanOut.join(reader, author);
    });
  }

  outboxes(authors: string[], range: Range): Promise<Timeline[]> {
    return this.opened(authors.map(outboxOf), range, (lists) => lists);
  }

  fill(fills: Fill[]): Promise<void> {
    return this.file.write(() => {
      for (const { list, owner, version, places, horizon } of fills) {
        const name = list === "inbox" ? inboxOf(owner) : outboxOf(owner);
        if (this.lists.versionOf(name) === version) this.lists.add(name, places, horizon);
      }
    });
  }

  /** Embedded history is mapped into every process's memory, so a copy of a post could be no faster. */
  async posts(): Promise<{ version: string; rows: Map<string, string> }> {
    return { version: "", rows: new Map() };
  }

  async fillPosts(): Promise<void> {}

  /** Takes the writer's lock only if a list is new, or was last used in an earlier hour. */
  private async opened<T>(names: string[], range: Range, answer: (lists: Timeline[]) => T): Promise<T> {
    const usedAt = useTime(this.now());
    const read = (): T | undefined => {
      const lists = names.flatMap((name) => this.lists.read(name, range, usedAt) ?? []);
      return lists.length === names.length ? answer(lists) : undefined;
    };
    const open = (): T => {
      for (const name of names) this.lists.open(name, usedAt);
      return read() as T;
    };
    return this.file.read(read) ?? this.file.write(open);
  }

  private forget(): void {
    for (const table of [...this.lists.tables, ...this.fanOut.tables]) table.clearSync();
  }
}
