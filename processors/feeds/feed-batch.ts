import { pushTo } from "../../core/collections.ts";
import { Halt } from "../../core/errors.ts";
import { readVouched } from "../../core/feeds/feed-checkpoint.ts";
import { advanceValue, type FeedTarget, listingRows } from "../../core/feeds/feed-rows.ts";
import { postIn } from "../../core/feeds/feed-rules.ts";
import type { FeedChanges } from "../../core/ports/feed-cache.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { beside } from "../../schemas/access/workspace-names.ts";
import type { Activity } from "../../schemas/activity.ts";
import { type Place, placeOfPost } from "../../schemas/feeds/feed-keys.ts";
import { decodeFollow, decodePost } from "../../schemas/feeds/feed-values.ts";
import { CLEARED, ifReadable } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";

export interface FeedRecord {
  record: Activity;
  position: Position;
  target: FeedTarget;
}

/**
 * Brings the rows that these records touch up to `to`, and gives their state. A row takes only the records from its own
 * stamp on, so a batch may be written again, by anybody and at any time.
 */
export async function writeFeedBatch(
  history: HistoryStore,
  { partition, vouched, to }: { partition: number; vouched: Position; to: Position },
  records: FeedRecord[],
): Promise<FeedChanges> {
  const byKey = new Map<string, FeedRecord[]>();
  for (const each of records) pushTo(byKey, each.target.key, each);
  if (byKey.size === 0) return changesOf([]);
  const stored = await readVouched(history, partition, [...byKey.keys()], vouched);

  const listings: HistoryRow[] = [];
  const rows: HistoryRow[] = [];
  const states = [...byKey].map(([key, some]) => {
    const { target } = some[0] as FeedRecord;
    const { stamp = 0, value: before = CLEARED } = stored.get(key) ?? {};
    const fresh = some.filter(({ position }) => position >= stamp).map(({ record }) => record);
    const value = ifReadable(() => advanceValue(target, before, fresh));
    if (value === undefined) {
      throw new Halt("history-damaged", "A post or a follow in history is damaged. Run `tallyhouse reconcile --full`.");
    }
    if (fresh.length === 0) return { target, value };
    rows.push({ key, stamp: to, value });
    if (target.kind === "post") listings.push(...listingRows(target.id, decodePost(before), decodePost(value), to));
    return { target, value };
  });
  // Rows last: once a row is written, its records are not applied again.
  await history.put(listings);
  await history.put(rows);
  return changesOf(states);
}

function changesOf(states: { target: FeedTarget; value: string }[]): FeedChanges {
  const changes: FeedChanges = { posts: new Map(), listed: [], follows: [] };
  const forEverybody = new Map<string, Place[]>();
  for (const { target, value } of states) {
    if (target.kind === "follow") {
      changes.follows.push({ reader: target.reader, author: target.author, on: decodeFollow(value)?.on ?? false });
      continue;
    }
    changes.posts.set(target.id, value);
    const post = postIn(target.id, decodePost(value));
    if (!post) continue;
    // An edit lists its post again, since it may have widened the audience.
    const [author, audience] = [beside(post.id, post.author), post.audience?.map((user) => beside(post.id, user))];
    const place = placeOfPost(post.time, post.id);
    if (audience) changes.listed.push({ author, places: [place], to: [author, ...audience] });
    else pushTo(forEverybody, author, place);
  }
  for (const [author, places] of forEverybody) changes.listed.push({ author, places });
  return changes;
}
