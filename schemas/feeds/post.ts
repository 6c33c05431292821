import { z } from "zod";
import { afterLead, bareName, withLead } from "../access/workspace-names.ts";
import type { Activity } from "../activity.ts";
import { kindsOf } from "../kinds.ts";
import { NAME } from "../text.ts";

export const FOLLOW = "follow";
export const POST_PREFIX = "post:";
export const USER_PREFIX = "user:";

/** These four keep a workspace's prefix. */
export const postSubject = (id: string): string => withLead(POST_PREFIX, id);
export const userSubject = (user: string): string => withLead(USER_PREFIX, user);
export const postIdOf = (subject: string): string | undefined => afterLead(POST_PREFIX, subject);
export const userOf = (subject: string): string | undefined => afterLead(USER_PREFIX, subject);

/** What an author writes. A field that a new post leaves out is empty; one that an edit leaves out stays. */
export const CONTENT = z
  .object({
    body: z.string(),
    /** Null for everybody. */
    audience: z.array(NAME).nullable(),
    attributes: z.custom<Record<string, unknown>>((value) => value instanceof Object && !Array.isArray(value)),
  })
  .partial();
export type Content = z.infer<typeof CONTENT>;

const VERSION = 1;
const RECORD_BODY = CONTENT.extend({ v: z.literal(VERSION) });

export const encodeContent = (content: Content): string => JSON.stringify({ v: VERSION, ...content });

/** Undefined if a record's body is not content. */
export function decodeContent(body: string | null): Content | undefined {
  try {
    const { v, ...content } = RECORD_BODY.parse(JSON.parse(body ?? ""));
    return content;
  } catch {
    return undefined;
  }
}

/** For a record that makes, edits or deletes a post. */
export function postProblem({ kind, subject, actor, body }: Activity): string | undefined {
  if (postIdOf(subject) === undefined) return `a post's subject starts with ${POST_PREFIX}`;
  if (kind === "post" && actor === null) return "a post needs its author as actor";
  return kind === "unpost" || decodeContent(body) ? undefined : "body is not a post's content";
}

export function isSelfFollow({ kind, metric, subject, member }: Activity): boolean {
  return kind === "on" && metric === FOLLOW && userOf(bareName(subject)) === member;
}

/** Avro puts twice a short text's length before it. */
const MARKERS = [FOLLOW, ...kindsOf("post")].map((word) => Buffer.from(String.fromCharCode(word.length * 2) + word));

/** False only for bytes that are neither a follow nor about a post, whatever schema they were written with. */
export const mayConcernFeeds = (encoded: Buffer): boolean => MARKERS.some((marker) => encoded.includes(marker));
