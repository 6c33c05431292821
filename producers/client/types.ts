/** What several kinds of call take and give. They are the wire's shapes, so that no type of the server is needed. */

/** A `Date`, or RFC 3339 text. */
export type Time = Date | string;

export interface TrackedEvent {
  /** `click`, `view`, `like`, `unlike` and so on, or a declared metric's. */
  type: string;
  /** What is counted, as `kind:id`. */
  subject: string;
  /** Required for toggles, except comments. */
  actor?: string | number | undefined;
  commentId?: string | number | undefined;
  /** Events with one subject and id, within 24 hours, count once. */
  id?: string | number | undefined;
  /** A number is epoch seconds or milliseconds. */
  time?: Time | number | undefined;
  country?: string | null | undefined;
  referrer?: string | null | undefined;
  userAgent?: string | null | undefined;
  /** For a tally. It overrides what `userAgent` suggests. */
  bot?: boolean | null | undefined;
}

export interface CallOptions {
  /** Ends the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** In place of the client's. */
  timeoutMs?: number | undefined;
}

export interface ReadOptions extends CallOptions {
  /** A write's token. The read waits up to 5 seconds to include that write. */
  after?: string | undefined;
}

export interface WriteOptions extends CallOptions {
  /** Lets you repeat the call itself safely. Its own retries need none. */
  idempotencyKey?: string | undefined;
}

export interface PageOptions {
  limit?: number | undefined;
  /** The `next` of the page before. */
  cursor?: string | undefined;
}

export interface ViewerOptions extends ReadOptions {
  /** The user for whom this is read. */
  viewer?: string | undefined;
}

export interface Written {
  /** For a read's `after`. */
  token: string;
}

export interface Freshness {
  /** How far the log had been processed. */
  asOf: string | null;
  /** The answer may be wrong, for one of `reasons`. */
  partial: boolean;
  reasons: string[];
}

/** A page can be short or empty before the end. */
export interface Page<Item> {
  items: Item[];
  next: string | null;
}
