import type { Activity } from "../../schemas/activity.ts";
import { type FollowRow, type PostRow, printOf, type Seen, seenAfter } from "../../schemas/feeds/feed-values.ts";
import { type Content, decodeContent } from "../../schemas/feeds/post.ts";
import { latestState } from "../counts/toggle.ts";
import { DUPLICATE_WINDOW_MS } from "../limits.ts";

export interface Post extends Required<Content> {
  id: string;
  author: string;
  time: number;
  editedAt: number | null;
}

/** A row knows its own last records, so it needs no producer marks to tell a resend. */
function remember(before: Seen = [], record: Activity): { seen: Seen; isRepeat: boolean } {
  const print = printOf(record);
  const isRepeat = before.some(([each, time]) => each === print && Math.abs(time - record.time) <= DUPLICATE_WINDOW_MS);
  return { seen: seenAfter(before, print, record.time), isRepeat };
}

/**
 * The first `post` of an id fixes its author and time, each field has its latest edit, and a deletion is final. An edit
 * or a deletion may come first, as when it took another edge than the post.
 */
export function applyPostRecord(row: PostRow, record: Activity): PostRow {
  if (row.deleted || record.kind === "unpost") return { deleted: true };
  const content = decodeContent(record.body) ?? {};
  if (record.kind === "post") {
    if (row.origin) return row;
    const origin = { author: record.actor as string, time: record.time };
    return { ...row, origin, content: { ...content, ...row.content } };
  }
  const { seen, isRepeat } = remember(row.seen, record);
  const changes = Object.entries(content).filter(([field]) => !isRepeat && (row.edited?.[field] ?? 0) <= record.time);
  return {
    ...row,
    content: { ...row.content, ...Object.fromEntries(changes) },
    edited: { ...row.edited, ...Object.fromEntries(changes.map(([field]) => [field, record.time])) },
    seen,
  };
}

export function applyFollowRecord(row: FollowRow | undefined, record: Activity): FollowRow {
  const { seen, isRepeat } = remember(row?.seen, record);
  const word = { on: record.kind === "on", time: record.time, since: record.time };
  return { ...(row && isRepeat ? row : latestState(row, word)), seen };
}

/** Undefined unless the row is a post that exists. */
export function postIn(id: string, { origin, content = {}, edited = {} }: PostRow): Post | undefined {
  if (!origin) return undefined;
  const { body = "", attributes = {}, audience = null } = content;
  const edits = Object.values(edited);
  return { id, ...origin, body, attributes, audience, editedAt: edits.length > 0 ? Math.max(...edits) : null };
}

export function isShownTo({ author, audience }: Post, viewer: string | undefined): boolean {
  return audience === null || (viewer !== undefined && (viewer === author || audience.includes(viewer)));
}
