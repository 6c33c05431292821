import type { Place } from "../../schemas/feeds/feed-keys.ts";
import type { Position } from "../../schemas/log/position.ts";

export const FEED_MODES = ["push", "pull", "hybrid"] as const;

export interface FeedSettings {
  mode: (typeof FEED_MODES)[number];
  /** In the hybrid mode, an author with more subscribed readers than this is merged at read time. */
  threshold: number;
  /** The most places in an inbox or an outbox. */
  capacity: number;
  /** How long a list stays after it was last read. */
  activeMs: number;
}

export interface Range {
  after: Place;
  limit: number;
}

/** A reader's inbox or an author's outbox. It is opened by its first read, and takes new posts from then on. */
export interface Timeline {
  /** Changes whenever the list loses something, or is filled. */
  version: string;
  /** It holds every post down to here. Further down it may hold some. */
  horizon: Place;
  places: Place[];
}

export interface Inbox extends Timeline {
  isSubscribed: boolean;
  /** The followed authors whose posts have not all been pushed. */
  merged: string[];
}

/** Everything between the list's horizon and this lower one, read after the list was seen at this version. */
export interface Fill extends Timeline {
  list: "inbox" | "outbox";
  owner: string;
}

/** How far the cache has been told of one partition. */
export interface FeedProgress {
  position: Position;
  /** History's checkpoint was at least this. */
  vouched: Position;
  catchUpTo: Position;
  asOf: number;
}

/** The state of everything that a batch touched, changed or not. */
export interface FeedChanges {
  /** Rows by post id. */
  posts: Map<string, string>;
  /** By author. `to` is for a post with an audience, which goes to those of them who are subscribed and no further. */
  listed: { author: string; places: Place[]; to?: string[] | undefined }[];
  follows: { reader: string; author: string; on: boolean }[];
}

/**
 * The live side of feeds: a copy of history, shaped for reading. Each call is one atomic step. A writer changes history
 * and then publishes; a reader opens, then reads history, then fills. So no change can fall between the two.
 */
export interface FeedCache {
  progress(): Promise<Map<number, FeedProgress>>;
  /** False, with nothing changed, if the cache has missed something before `from`. A repeat changes nothing. */
  publish(partition: number, from: Position, progress: FeedProgress, changes: FeedChanges): Promise<boolean>;
  /** Forgets every list and post, and takes the partition from here on. */
  restart(partition: number, progress: FeedProgress): Promise<void>;
  /** Forgets every list and post. */
  clear(): Promise<void>;
  /** Pushes published posts into about this many inboxes, and says how many it wrote. Null if none were waiting. */
  deliver(maxWrites: number): Promise<number | null>;
  /** Frees some of what is forgotten or out of use. False once there is no more. */
  sweep(): Promise<boolean>;

  inbox(reader: string, range: Range): Promise<Inbox>;
  /** Whom a subscribed reader follows, and the reader. Empty for any other. */
  following(reader: string): Promise<string[]>;
  /** Does nothing if the inbox is no longer at this version. */
  subscribe(reader: string, version: string, authors: string[]): Promise<void>;
  outboxes(authors: string[], range: Range): Promise<Timeline[]>;
  /** Each takes effect only if its list is still at its version. */
  fill(fills: Fill[]): Promise<void>;
  /** Rows by id, and the version under which the others may be filled. */
  posts(ids: string[]): Promise<{ version: string; rows: Map<string, string> }>;
  fillPosts(version: string, rows: Map<string, string>): Promise<void>;
}
