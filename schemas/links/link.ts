import { z } from "zod";
import { WORKSPACE_ID_FORM } from "../access/workspace-names.ts";
import { NAME, STORED_NAME } from "../text.ts";
import { isHost } from "./hosts.ts";
import { settingsFormat } from "./settings-format.ts";

const TIME = z
  .int()
  .min(0)
  .max(2 ** 48 - 1);

/** These run in the page that follows them, or read from the visitor's own machine. No operator can allow one. */
export const FORBIDDEN_SCHEMES = [
  "javascript",
  "vbscript",
  "data",
  "file",
  "blob",
  "filesystem",
  "about",
  "view-source",
];

/** These go into a header as they are, whoever wrote the command. */
export const WEB_URL = z.string().regex(/^https?:\/\/[!-~]+$/);
const TARGET = z.string().regex(new RegExp(`^(?!(?:${FORBIDDEN_SCHEMES.join("|")}):)[a-z][a-z0-9+.-]*:[!-~]+$`));

const ANY_OF = z.array(z.string()).optional();
const WHEN = z.strictObject({ country: ANY_OF, device: ANY_OF, os: ANY_OF, language: ANY_OF });
const RULE = z.strictObject({ when: WHEN, url: TARGET, name: NAME.optional() });
const VARIANT = z.strictObject({ url: TARGET, weight: z.int().min(0), name: NAME.optional() });
export type Rule = z.infer<typeof RULE>;
export type Variant = z.infer<typeof VARIANT>;

/** What a link's owner chooses. A new setting needs `unset` and `since`. */
export const SETTINGS = settingsFormat({
  url: { shape: TARGET, sinceOf: (url: string) => (WEB_URL.safeParse(url).success ? 1 : 2) },
  title: { shape: z.string().nullable(), unset: null },
  tags: { shape: z.array(z.string()), unset: [] },
  expiresAt: { shape: TIME.nullable(), unset: null },
  // Null for a public link.
  viewers: { shape: z.array(z.string()).nullable(), unset: null },
  forwardQuery: { shape: z.boolean(), unset: false },
  rules: { shape: z.array(RULE), unset: [], since: 2 },
  split: { shape: z.array(VARIANT), unset: [], since: 2 },
  startsAt: { shape: TIME.nullable(), unset: null, since: 2 },
  maxVisits: { shape: z.int().positive().nullable(), unset: null, since: 2 },
  fallbackUrl: { shape: TARGET.nullable(), unset: null, since: 2 },
  // Its hash, as `core/links/passwords.ts` makes it.
  password: { shape: z.string().nullable(), unset: null, since: 2 },
});
export type LinkSettings = z.infer<typeof SETTINGS.whole>;

/** A request with an `Idempotency-Key`. `print` stands for its body, which was checked as of `time`. */
export const LINK_REQUEST = z.strictObject({ id: NAME, print: z.string(), time: TIME });
export type LinkRequest = z.infer<typeof LINK_REQUEST>;

/** It was brought over from another installation, whose webhooks have told of it. */
const COPY = { isCopy: z.literal(true).optional() };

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
    /** What an imported link had used of its limit. */
    visits: z.int().positive().optional(),
    ...COPY,
  }),
  update: z.strictObject({ claim: z.string(), changes: SETTINGS.changes, owner: STORED_NAME.optional(), ...COPY }),
  delete: z.strictObject({ claim: z.string(), ...COPY }),
  expire: z.strictObject({ claim: z.string(), ...COPY }),
  /** Asks for one visit of a link that has a limit. */
  admit: z.strictObject({ claim: z.string(), workspace: z.string().regex(WORKSPACE_ID_FORM), ...COPY }),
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
const WHOLE = CLAIMED.extend({
  settings: SETTINGS.whole,
  lastEdits: z.array(z.string()),
  /** Admitted under a limit. */
  visits: z.int().optional(),
});
/** Keeps the key retired, and the counts with their owner. A link that has expired keeps its fallback too. */
const TOMBSTONE = CLAIMED.extend({ ended: ENDING, fallbackUrl: TARGET.optional() });

export const LINK = z.union([WHOLE, TOMBSTONE]);
export type Link = z.infer<typeof LINK>;
export type WholeLink = z.infer<typeof WHOLE>;
