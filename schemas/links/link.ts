import { z } from "zod";
import { NAME } from "../text.ts";

const TIME = z
  .int()
  .min(0)
  .max(2 ** 48 - 1);

/** What a link's owner chooses. The URL goes into a header as it is, whoever wrote the command. */
const SETTINGS = z.object({
  url: z.string().regex(/^https?:\/\/[!-~]+$/),
  title: z.string().nullable(),
  tags: z.array(z.string()),
  expiresAt: TIME.nullable(),
  /** Null for a public link. */
  viewers: z.array(z.string()).nullable(),
  forwardQuery: z.boolean(),
});
export type LinkSettings = z.infer<typeof SETTINGS>;

/** A request with an `Idempotency-Key`. `print` stands for its body, which was checked as of `time`. */
export const LINK_REQUEST = z.object({ id: NAME, print: z.string(), time: TIME });
export type LinkRequest = z.infer<typeof LINK_REQUEST>;

/** `claim` and `replaces` are ids of create commands, so that nothing meant for one link hits the next of its key. */
export const LINK_COMMANDS = {
  create: z.object({
    owner: NAME,
    settings: SETTINGS,
    replaces: z.string().nullable(),
    /** The metrics that go back to zero if the claim wins. */
    resets: z.array(z.string()),
    /** The claim is refused if an earlier one had this request's id with another print. */
    request: LINK_REQUEST.optional(),
  }),
  update: z.object({ claim: z.string(), changes: SETTINGS.partial() }),
  delete: z.object({ claim: z.string() }),
  expire: z.object({ claim: z.string() }),
};

const ENDING = z.object({ how: z.enum(["deleted", "expired"]), at: z.int() });
export type Ending = z.infer<typeof ENDING>;

const CLAIMED = z.object({
  key: z.string(),
  claim: z.string(),
  /** Of the create command. */
  position: z.int(),
  owner: z.string(),
  createdAt: z.int(),
  /** Whether its claim replaced an earlier link of the key. Absent from a row that was written before this was recorded. */
  reused: z.boolean().optional(),
});
/** `lastEdits` are ids of update commands, so that a late retry of one cannot undo the next. */
const WHOLE = CLAIMED.extend({ settings: SETTINGS, lastEdits: z.array(z.string()) });
/** Keeps the key retired, and the counts with their owner. */
const TOMBSTONE = CLAIMED.extend({ ended: ENDING });

export const LINK = z.union([WHOLE, TOMBSTONE]);
export type Link = z.infer<typeof LINK>;
export type WholeLink = z.infer<typeof WHOLE>;

const SUBJECT_PREFIX = "link:";
export const linkSubject = (key: string): string => `${SUBJECT_PREFIX}${key}`;

export function linkKeyOf(subject: string): string | undefined {
  return subject.startsWith(SUBJECT_PREFIX) ? subject.slice(SUBJECT_PREFIX.length) : undefined;
}
