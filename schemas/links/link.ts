import { z } from "zod";
import { NAME, STORED_NAME } from "../text.ts";
import { isHost } from "./hosts.ts";
import { settingsFormat } from "./settings-format.ts";

const TIME = z
  .int()
  .min(0)
  .max(2 ** 48 - 1);

/** It goes into a header as it is, whoever wrote the command. */
export const HEADER_URL = z.string().regex(/^https?:\/\/[!-~]+$/);

/** What a link's owner chooses. A new setting needs `unset` and `since`. */
export const SETTINGS = settingsFormat({
  url: { shape: HEADER_URL },
  title: { shape: z.string().nullable(), unset: null },
  tags: { shape: z.array(z.string()), unset: [] },
  expiresAt: { shape: TIME.nullable(), unset: null },
  // Null for a public link.
  viewers: { shape: z.array(z.string()).nullable(), unset: null },
  forwardQuery: { shape: z.boolean(), unset: false },
});
export type LinkSettings = z.infer<typeof SETTINGS.whole>;

/** A request with an `Idempotency-Key`. `print` stands for its body, which was checked as of `time`. */
export const LINK_REQUEST = z.strictObject({ id: NAME, print: z.string(), time: TIME });
export type LinkRequest = z.infer<typeof LINK_REQUEST>;

/** `claim` and `replaces` are ids of create commands, so that nothing meant for one link hits the next of its key. */
export const LINK_COMMANDS = {
  create: z.strictObject({
    /** With the prefix of the link's workspace. */
    owner: STORED_NAME,
    domain: z.string().refine(isHost).optional(),
    settings: SETTINGS.whole,
    replaces: z.string().nullable(),
    /** The metrics that go back to zero if the claim wins. */
    resets: z.array(z.string()),
    /** The claim is refused if an earlier one had this request's id with another print. */
    request: LINK_REQUEST.optional(),
  }),
  update: z.strictObject({ claim: z.string(), changes: SETTINGS.changes }),
  delete: z.strictObject({ claim: z.string() }),
  expire: z.strictObject({ claim: z.string() }),
};

const ENDING = z.strictObject({ how: z.enum(["deleted", "expired"]), at: z.int() });
export type Ending = z.infer<typeof ENDING>;

const CLAIMED = z.strictObject({
  /** Its name, as `link-names.ts` makes it. */
  key: z.string(),
  /** Absent for the installation's own. */
  domain: z.string().optional(),
  claim: z.string(),
  /** Of the create command. */
  position: z.int(),
  owner: z.string(),
  createdAt: z.int(),
  /** Whether its claim replaced an earlier link of the key. Absent from a row that was written before this was recorded. */
  reused: z.boolean().optional(),
});
/** `lastEdits` are ids of update commands, so that a late retry of one cannot undo the next. */
const WHOLE = CLAIMED.extend({ settings: SETTINGS.whole, lastEdits: z.array(z.string()) });
/** Keeps the key retired, and the counts with their owner. */
const TOMBSTONE = CLAIMED.extend({ ended: ENDING });

export const LINK = z.union([WHOLE, TOMBSTONE]);
export type Link = z.infer<typeof LINK>;
export type WholeLink = z.infer<typeof WHOLE>;
