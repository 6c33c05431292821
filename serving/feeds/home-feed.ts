import type { Inbox, Range } from "../../core/ports/feed-cache.ts";
import { END } from "../../schemas/feeds/feed-keys.ts";
import type { FeedRead } from "./feed-read.ts";
import { readFollowing } from "./following.ts";
import { pull, type Stretch, stretchOf } from "./pull.ts";

/** An inbox is filled as its reader pages, by at least this many places at a time. */
const MIN_PLACES_PER_FILL = 50;

/** The first places of a reader's feed in a range: from the inbox as far as that is complete, and otherwise pulled. */
export async function homeStretch(read: FeedRead, reader: string, range: Range): Promise<Stretch> {
  const inbox = await read.cached((cache) => cache.inbox(reader, range));
  const usesInbox = inbox !== undefined && read.settings.mode !== "pull";
  if (usesInbox && inbox.isSubscribed) {
    const { places, upTo } = stretchOf(inbox, range);
    if (places.length === range.limit || upTo === END) return pull(read, inbox.merged, range, places);
  }
  const authors = await authorsOf(read, reader, inbox);
  if (!usesInbox || range.after > inbox.horizon) return pull(read, authors, range);

  const pulled = await pull(read, authors, { ...range, limit: Math.max(range.limit, MIN_PLACES_PER_FILL) });
  const fill = { list: "inbox", owner: reader, version: inbox.version, places: pulled.places } as const;
  await read.keep((cache) => cache.fill([{ ...fill, horizon: pulled.upTo }]));
  return pulled;
}

/** The reader is subscribed to these before their posts are read, so that a post is in either the one or the other. */
async function authorsOf(read: FeedRead, reader: string, inbox: Inbox | undefined): Promise<string[]> {
  const cached = inbox?.isSubscribed ? await read.cached((cache) => cache.following(reader)) : undefined;
  if (cached && cached.length > 0) return cached;
  const authors = [reader, ...(await readFollowing(read, reader))];
  if (inbox) await read.keep((cache) => cache.subscribe(reader, inbox.version, authors));
  return authors;
}
