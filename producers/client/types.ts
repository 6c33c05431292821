import type { Answer, Body, Query } from "./wire.ts";

/** What several kinds of call take and give. */

/** A `Date`, or RFC 3339 text. */
export type Time = Date | string;

export type TrackedEvent = Body<"sendEvents">;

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

export type PageOptions = Query<"listRuns">;

export interface ViewerOptions extends CallOptions, Query<"getCounts"> {}

export type Written = Answer<"deleteLink">;

export type Freshness = Pick<Answer<"getCounts">, "asOf" | "partial" | "reasons">;

/** A page can be short or empty before the end. */
export interface Page<Item> {
  items: Item[];
  next: string | null;
}
