import { MAX_FOLLOWING } from "../../core/limits.ts";
import { followRows } from "../../schemas/feeds/feed-keys.ts";
import { decodeFollow } from "../../schemas/feeds/feed-values.ts";
import { lastPart } from "../../schemas/history-keys.ts";
import type { FeedRead } from "./feed-read.ts";

const ROWS_PER_SCAN = 2000;
/** Those who were unfollowed keep their rows, so that a late word can lose to them. */
const MAX_ROWS_READ = 10 * MAX_FOLLOWING;

/** Whom a reader follows, from history. */
export async function readFollowing(read: FeedRead, reader: string): Promise<string[]> {
  const authors: string[] = [];
  const range = followRows(reader);
  for (let rowsRead = 0; rowsRead < MAX_ROWS_READ && authors.length <= MAX_FOLLOWING; rowsRead += ROWS_PER_SCAN) {
    const [rows = []] = await read.scan([range], ROWS_PER_SCAN);
    for (const { key, value } of rows) if (read.decoded(() => decodeFollow(value))?.on) authors.push(lastPart(key));
    if (rows.length < ROWS_PER_SCAN && authors.length <= MAX_FOLLOWING) return authors;
    range.from = `${rows.at(-1)?.key}\0`;
  }
  read.doubt("too-many-follows");
  return authors.slice(0, MAX_FOLLOWING);
}
