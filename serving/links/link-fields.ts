import { z } from "zod";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_TAGS, MAX_TITLE_LENGTH, MAX_URL_BYTES, MAX_VIEWERS } from "../../core/limits.ts";
import { parseTime } from "../../core/parse-time.ts";
import { TEXT, TIME } from "../../core/shapes.ts";
import { flagIn, listIn } from "../../producers/files/cells.ts";
import type { LinkSettings } from "../../schemas/links/link.ts";
import { IDENTIFIER } from "../http/shapes.ts";
import type { LinkPolicy } from "./link-policy.ts";
import { checkedTarget } from "./target.ts";

export interface LinkRules {
  policy: LinkPolicy;
  now: number;
}

/** How one of a link's settings comes and goes: in the API, the client's types, exports and imports. */
export interface LinkField<Stored = unknown> {
  /** In a request. Its error ends a sentence that starts with the field's name. */
  given: z.ZodType;
  /** What is stored for a value that fits `given`. Default: that value. */
  read?(value: never, rules: LinkRules): Stored;
  shown: z.ZodType;
  show?(stored: never): unknown;
  /** In a Parquet export. */
  column: string;
  /** The names of its column in files to import, ours first. An unusable value is left out, unless it `isVital`. */
  imported?: { names: string[]; fromCell?(cell: unknown): unknown; isVital?: true };
}

export const invalidField = (field: string, problem: string): BadRequest =>
  new BadRequest("invalid-field", `${field} ${problem}.`);

/** Items beyond the limit are not looked at, since there may be half a million. */
function namesOf(most: number) {
  const error = `must be a list of at most ${most} names`;
  const firstOf = (value: unknown) => (Array.isArray(value) ? value.slice(0, most + 1) : value);
  return z.preprocess(firstOf, z.array(IDENTIFIER, error).max(most, error)).nullable();
}

const distinct = (names: unknown[]): string[] => [...new Set(names.map(String))];
const TITLE_ERROR = `must be text of at most ${MAX_TITLE_LENGTH} characters`;
const TIME_ERROR = "must be null, or a time like 2030-03-01T12:00:00Z";

/** In the order that a retry's id depends on, so a new one goes last. */
export const LINK_FIELDS = {
  url: {
    given: z.string("must be text").meta({ description: "An http or https URL", maxLength: MAX_URL_BYTES }),
    read: (url: string, { policy }) => checkedTarget(url, policy),
    shown: TEXT,
    column: "VARCHAR",
    imported: { names: ["longurl", "destinationurl", "target", "destination", "url", "originalurl"], isVital: true },
  },
  title: {
    given: z
      .string(TITLE_ERROR)
      .refine(({ length }) => length <= MAX_TITLE_LENGTH, TITLE_ERROR)
      .meta({ maxLength: MAX_TITLE_LENGTH })
      .nullable(),
    shown: TEXT.nullable(),
    column: "VARCHAR",
    imported: { names: ["title", "description"] },
  },
  tags: {
    given: namesOf(MAX_TAGS),
    read: (tags: unknown[] | null) => distinct(tags ?? []),
    shown: z.array(TEXT),
    column: "VARCHAR[]",
    imported: { names: ["tags"], fromCell: listIn },
  },
  expiresAt: {
    given: z
      .union([TEXT.meta({ format: "date-time" }), z.number()], TIME_ERROR)
      .nullable()
      .describe("In the future. Null is never."),
    read(value: unknown, { now }) {
      const time = value === null ? null : parseTime(value);
      if (time === undefined) throw invalidField("expiresAt", TIME_ERROR);
      if (time !== null && time <= now) throw invalidField("expiresAt", "must be in the future");
      return time;
    },
    shown: TIME.nullable(),
    show: (time: number | null) => isoTime(time),
    column: "TIMESTAMPTZ",
  },
  viewers: {
    given: namesOf(MAX_VIEWERS).describe("Any list makes the link private"),
    read(viewers: unknown[] | null, { policy }) {
      if (viewers === null || policy.viewerSecret) return viewers && distinct(viewers);
      throw invalidField("viewers", "cannot be used until the operator sets TALLYHOUSE_VIEWER_SECRET");
    },
    shown: z.array(TEXT).nullable(),
    column: "VARCHAR[]",
    imported: { names: ["viewers"], fromCell: listIn, isVital: true },
  },
  forwardQuery: {
    given: z.boolean("must be true or false").describe("Whether a visitor's query is added to the target"),
    shown: z.boolean(),
    column: "BOOLEAN",
    imported: { names: ["forwardquery", "redirectwithquery"], fromCell: flagIn },
  },
} satisfies { [Name in keyof LinkSettings]: LinkField<LinkSettings[Name]> };

export const EACH_FIELD = Object.entries(LINK_FIELDS) as [keyof LinkSettings, LinkField][];

export function byField<T>(of: (field: LinkField, name: keyof LinkSettings) => T): Record<keyof LinkSettings, T> {
  return Object.fromEntries(EACH_FIELD.map(([name, field]) => [name, of(field, name)])) as Record<
    keyof LinkSettings,
    T
  >;
}

export const SHOWN_SETTINGS = byField(({ shown }) => shown) as {
  [Name in keyof LinkSettings]: (typeof LINK_FIELDS)[Name]["shown"];
};

export function shownSettings(settings: LinkSettings): z.infer<z.ZodObject<typeof SHOWN_SETTINGS>> {
  return byField(({ show }, name) => (show ? show(settings[name] as never) : settings[name])) as never;
}
