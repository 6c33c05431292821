import { isShownTo, type Post, postIn } from "../../core/feeds/feed-rules.ts";
import type { Range } from "../../core/ports/feed-cache.ts";
import { storedName, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { END, idAt, type Place, placeOfPost, postKey } from "../../schemas/feeds/feed-keys.ts";
import { decodePost, type PostRow } from "../../schemas/feeds/feed-values.ts";
import { postIdOf } from "../../schemas/feeds/post.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import type { FeedRead } from "./feed-read.ts";
import type { Stretch } from "./pull.ts";

/** Where many posts are deleted or hidden, each step reads further, and after the last the page ends short. */
const MAX_STEPS = 8;
const MAX_PLACES_PER_STEP = 500;

export interface PageQuery extends Range {
  workspace: WorkspaceId;
  viewer: string | undefined;
  /** Hears early which posts the page will have, unless some of them are deleted or hidden. */
  onLikely?(ids: string[]): void;
}

/** By id. One that history could not be asked for is left out, and so is one that cannot be read. */
async function readPostRows(read: FeedRead, ids: string[]): Promise<Map<string, PostRow>> {
  const cached = ids.length > 0 ? await read.cached((cache) => cache.posts(ids)) : undefined;
  const missed = ids.filter((id) => !cached?.rows.has(id));
  const stored = missed.length > 0 ? await read.rows(missed.map(postKey)) : undefined;
  const fetched = new Map(missed.map((id) => [id, stored?.get(postKey(id))?.value ?? CLEARED]));

  const rows = new Map<string, PostRow>();
  for (const [id, value] of [...(cached?.rows ?? []), ...fetched]) {
    const isUnknown = read.lacksHistory && fetched.get(id) === CLEARED;
    const row = isUnknown ? undefined : read.decoded(() => decodePost(value));
    if (row) rows.set(id, row);
  }
  if (cached && fetched.size > 0) await read.keep((cache) => cache.fillPosts(cached.version, fetched));
  return rows;
}

/** Those of the posts that exist and that the viewer may see, by id. */
export async function readPosts(read: FeedRead, ids: string[], viewer: string | undefined): Promise<Map<string, Post>> {
  const posts = new Map<string, Post>();
  for (const [id, row] of await readPostRows(read, ids)) {
    const post = postIn(id, row);
    if (post && isShownTo(post, viewer)) posts.set(id, post);
  }
  return posts;
}

/** Leaves out the posts that are deleted, or not for this viewer. A subject may be counted without ever being posted here. */
export async function listablePosts(read: FeedRead, subjects: string[], viewer: string | undefined): Promise<string[]> {
  const idOf = (subject: string): string => postIdOf(subject) as string;
  const rows = await readPostRows(read, subjects.map(idOf));
  return subjects.filter((subject) => {
    const row = rows.get(idOf(subject));
    const post = row && postIn(idOf(subject), row);
    return row !== undefined && !row.deleted && (!post || isShownTo(post, viewer));
  });
}

/** Lists may hold places that are out of date, so each is checked against its post. `next` is the place to go on after. */
export async function readPage(
  read: FeedRead,
  stretchIn: (range: Range) => Promise<Stretch>,
  { workspace, after: start, limit, viewer, onLikely }: PageQuery,
): Promise<{ posts: Post[]; next: Place | null }> {
  const posts: Post[] = [];
  let after = start;
  for (let step = 0; step < MAX_STEPS; step++) {
    const reach = Math.min(MAX_PLACES_PER_STEP, (limit + 1 - posts.length) * 4 ** step);
    const stretch = await stretchIn({ after, limit: reach });
    const places = stretch.places.slice(0, reach);
    const ids = places.map((place) => storedName(workspace, idAt(place)));
    if (step === 0) onLikely?.(ids.slice(0, limit));
    const found = await readPosts(read, ids, viewer);
    for (const [index, place] of places.entries()) {
      const post = found.get(ids[index] as string);
      const isShown = post !== undefined && placeOfPost(post.time, post.id) === place;
      if (isShown && posts.length === limit) return { posts, next: after };
      if (isShown) posts.push(post);
      after = place;
    }
    if (stretch.upTo === END && stretch.places.length <= reach) return { posts, next: null };
  }
  return { posts, next: after };
}
