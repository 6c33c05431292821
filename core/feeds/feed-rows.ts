import { beside } from "../../schemas/access/workspace-names.ts";
import { type Activity, isToggleEvent } from "../../schemas/activity.ts";
import { followKey, newestKey, placeOfPost, postKey, timelineKey } from "../../schemas/feeds/feed-keys.ts";
import { decodeFollow, decodePost, encodeFollow, encodePost, type PostRow } from "../../schemas/feeds/feed-values.ts";
import { FOLLOW, postIdOf, postProblem, userOf } from "../../schemas/feeds/post.ts";
import { CLEARED, STAMP_ONLY } from "../../schemas/history-values.ts";
import { isPostKind } from "../../schemas/kinds.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { HistoryRow } from "../ports/history-store.ts";
import { applyFollowRecord, applyPostRecord } from "./feed-rules.ts";

/** The row of history that a record changes. Its names have the workspace's prefix, and those in a row's value do not. */
export type FeedTarget =
  { kind: "post"; key: string; id: string } | { kind: "follow"; key: string; reader: string; author: string };

export const postTarget = (id: string): FeedTarget => ({ kind: "post", key: postKey(id), id });

export function followTarget(reader: string, author: string): FeedTarget {
  return { kind: "follow", key: followKey(reader, author), reader, author };
}

export function targetOf(record: Activity): FeedTarget | undefined {
  const { kind, metric, subject, member } = record;
  if (isPostKind(kind)) return postProblem(record) ? undefined : postTarget(postIdOf(subject) as string);
  const author = isToggleEvent(record) && metric === FOLLOW ? userOf(subject) : undefined;
  const reader = member === null ? author : beside(subject, member);
  return author === undefined || reader === author ? undefined : followTarget(reader as string, author);
}

/** The row's value after these records, given in log order. */
export function advanceValue({ kind }: FeedTarget, value: string, records: Activity[]): string {
  return kind === "post"
    ? encodePost(records.reduce(applyPostRecord, decodePost(value)))
    : encodeFollow(records.reduce(applyFollowRecord, decodeFollow(value)));
}

/** What lists a post under its author, and unlists what its row was before. These are written ahead of the row. */
export function listingRows(id: string, before: PostRow, after: PostRow, stamp: Position): HistoryRow[] {
  const [old, current] = [before, after].map(
    ({ origin }) => origin && timelineKey(beside(id, origin.author), placeOfPost(origin.time, id)),
  );
  const rows = old !== undefined && old !== current ? [{ key: old, stamp, value: CLEARED }] : [];
  if (!after.origin) return rows;
  const newest = { key: newestKey(beside(id, after.origin.author)), stamp: after.origin.time + 1, value: STAMP_ONLY };
  return [...rows, { key: current as string, stamp, value: STAMP_ONLY }, newest];
}
