import { createHash } from "node:crypto";
import { z } from "zod";
import { type Activity, identityOf } from "../activity.ts";
import { CLEARED, decode, encode, v } from "../history-values.ts";
import type { Position } from "../log/position.ts";
import { WITNESS, type Witness } from "../log/witness.ts";
import { CONTENT } from "./post.ts";

/** A hash of the id, and the time, of the last records that reached a row. */
const SEEN = z.array(z.tuple([z.string(), z.int()]));
export type Seen = z.infer<typeof SEEN>;

/** An older resend loses by its time, unless more records than this tie with it. */
const RECORDS_REMEMBERED = 16;

/** Undefined for a record that cannot be resent. */
export function printOf(record: Activity): string | undefined {
  const identity = identityOf(record);
  return identity && createHash("sha256").update(identity).digest("base64url").slice(0, 8);
}

export function seenAfter(before: Seen, print: string | undefined, time: number): Seen {
  if (print === undefined) return before;
  const others = before.filter((each) => each[0] !== print || each[1] !== time);
  return [...others.slice(1 - RECORDS_REMEMBERED), [print, time]];
}

const POST = z.object({
  /** Absent once it is deleted, and while only an edit has come. */
  origin: z.object({ author: z.string(), time: z.int() }).optional(),
  deleted: z.literal(true).optional(),
  content: CONTENT.optional(),
  /** The time of each field's latest edit. */
  edited: z.record(z.string(), z.int()).optional(),
  seen: SEEN.optional(),
});
export type PostRow = z.infer<typeof POST>;

const FOLLOW = z.object({ on: z.boolean(), time: z.int(), since: z.int(), seen: SEEN.optional() });
export type FollowRow = z.infer<typeof FOLLOW>;

const [POST_VALUE, FOLLOW_VALUE] = [POST.extend({ v }), FOLLOW.extend({ v })];
const CHECKPOINT_VALUE = z.object({ v, catchUpTo: z.int(), witness: WITNESS.optional() });

export function encodePost({ origin, deleted, content, edited, seen }: PostRow): string {
  return origin || deleted || content ? encode({ origin, deleted, content, edited, seen }) : CLEARED;
}

export const decodePost = (text = CLEARED): PostRow => (text === CLEARED ? {} : decode(text, POST_VALUE));

export function encodeFollow(row: FollowRow | undefined): string {
  return row ? encode({ on: row.on, time: row.time, since: row.since, seen: row.seen }) : CLEARED;
}

export const decodeFollow = (text = CLEARED): FollowRow | undefined =>
  text === CLEARED ? undefined : decode(text, FOLLOW_VALUE);

export interface CheckpointValue {
  /** Where the log ended when the partition's feed rows were begun. */
  catchUpTo: Position;
  witness?: Witness | undefined;
}

export const encodeFeedCheckpoint = ({ catchUpTo, witness }: CheckpointValue): string => encode({ catchUpTo, witness });

export function decodeFeedCheckpoint(text: string): CheckpointValue {
  const { catchUpTo, witness } = decode(text, CHECKPOINT_VALUE);
  return { catchUpTo, witness };
}
