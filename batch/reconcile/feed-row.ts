import type { Activity } from "../../schemas/activity.ts";
import {
  encodeFollow,
  encodePost,
  type FollowRow,
  type PostRow,
  printOf,
  type Seen,
  seenAfter,
} from "../../schemas/feeds/feed-values.ts";
import { decodeContent } from "../../schemas/feeds/post.ts";

/** What the counting rules say of a record: for a follow its member's state, and for an edit whether it is a duplicate. */
export interface Standing {
  isOn: boolean;
  latest: number;
  since: number;
  isResend: boolean;
}

/**
 * A post's or a follow's row, from all of its records at once. The order that they come in decides between edits, so this
 * shares no rule with the processor, which takes them as they arrive.
 */
export class FeedRow {
  private readonly post: PostRow = {};
  private follow: FollowRow | undefined;
  private seen: Seen = [];

  add(record: Activity & Standing): void {
    const { kind, actor, time, body } = record;
    if (kind === "unpost") this.post.deleted = true;
    else if (kind === "post") {
      this.post.origin ??= { author: actor as string, time };
      this.post.content ??= decodeContent(body) ?? {};
    } else {
      this.seen = seenAfter(this.seen, printOf(record), time);
      if (kind === "post.edit") this.edit(record);
      else this.follow = { on: record.isOn, time: record.latest, since: record.since };
    }
  }

  value(): string {
    const { post, follow, seen } = this;
    if (follow) return encodeFollow({ ...follow, seen });
    return encodePost(post.deleted ? { deleted: true } : { ...post, seen: post.edited && seen });
  }

  private edit({ body, time, isResend }: Activity & Standing): void {
    const changes = isResend ? {} : (decodeContent(body) ?? {});
    this.post.content = { ...this.post.content, ...changes };
    this.post.edited = {
      ...this.post.edited,
      ...Object.fromEntries(Object.keys(changes).map((field) => [field, time])),
    };
  }
}
