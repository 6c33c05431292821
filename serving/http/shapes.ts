import { z } from "zod";
import { isTimeZone } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_ALLOWANCE, MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import { parseTime } from "../../core/parse-time.ts";
import { COUNT, named, SUBJECT_NOTES, TEXT } from "../../core/shapes.ts";
import { userSubject } from "../../schemas/feeds/post.ts";
import { normalHost } from "../../schemas/links/hosts.ts";
import { decodeToken } from "../../schemas/log/token.ts";
import { identifierProblem, MAX_NAME_BYTES, nameProblem, quoted, subjectProblem } from "../../schemas/text.ts";
import { stored } from "./stored-names.ts";

/** The shapes that the routes of several rooms share. */

/** Text that `parse` gives a value for. */
export function parsed<T>(expected: string, parse: (text: string) => T | undefined) {
  return TEXT.transform((text, { issues }) => {
    const value = parse(text);
    if (value === undefined) issues.push({ code: "custom", input: text, message: expected });
    return value as T;
  });
}

/** For the checks of `schemas/text.ts`. */
export function textWithout(what: string, problemOf: (text: string) => string | undefined, code = "invalid-parameter") {
  const error = ({ input }: { input?: unknown }) => `${what} ${quoted(String(input))} ${problemOf(String(input))}.`;
  return TEXT.refine((text) => !problemOf(text), { error, params: { code } });
}

export function wholeNumber(min: number, max: number) {
  const error = `a number from ${min} to ${max}`;
  const numberIn = (text: unknown) => (typeof text === "string" && /^\d+$/.test(text) ? Number(text) : text);
  return z.preprocess(numberIn, z.int(error).min(min, error).max(max, error));
}

export const oneOf = <const T extends string>(choices: readonly T[]) => z.enum(choices, `one of ${choices.join(", ")}`);

/** A parameter that may be given several times. */
export const repeated = <List extends z.ZodType>(list: List) => z.preprocess((given) => [given ?? []].flat(), list);

const SUBJECT_NAME = textWithout("The subject", subjectProblem, "invalid-subject").meta(SUBJECT_NOTES);
export const OF_SUBJECT = { subject: stored(SUBJECT_NAME) };
const HOW_OFTEN = `given 1 to ${MAX_SUBJECTS_PER_READ} times`;
/** A parameter that names several things of a workspace. */
export const storedList = (name: z.ZodType<string, string>) =>
  stored(repeated(z.array(name).min(1, HOW_OFTEN).max(MAX_SUBJECTS_PER_READ, HOW_OFTEN)));
export const OF_SUBJECTS = { subject: storedList(SUBJECT_NAME) };

/** A user can be followed, and so must fit in a subject. */
export const USER = stored(
  textWithout("The user", (user) => nameProblem(user) ?? subjectProblem(userSubject(user))).meta({
    maxLength: MAX_NAME_BYTES - userSubject("").length,
  }),
);

/** An empty one counts as absent. */
export const NAME_OR_NONE = TEXT.refine(
  (text) => !text || !nameProblem(text),
  `plain text of at most ${MAX_NAME_BYTES} bytes`,
)
  .meta({ maxLength: MAX_NAME_BYTES })
  .transform((text) => text || undefined)
  .optional();

/** JSON may give an id as a number. */
export const IDENTIFIER = z
  .custom<string | number>((value) => !identifierProblem(value), { error: ({ input }) => identifierProblem(input) })
  .meta({ anyOf: [{ type: "string", minLength: 1, maxLength: MAX_NAME_BYTES }, { type: "integer" }] });

const A_TIME = "a date or an RFC 3339 time, from 1970 to 9998";

/** Gives the function that places it in a zone, which a date needs. */
export const TIME_OR_DAY = parsed(A_TIME, (given) => {
  // An offset's plus sign that was not escaped arrives as a space.
  const text = given.replace(/(T[\d:.]+) (\d\d:\d\d)$/, "$1+$2");
  if (parseTime(text, "UTC") === undefined) return undefined;
  return (timeZone: string): number => {
    const time = parseTime(text, timeZone);
    if (time !== undefined) return time;
    throw new BadRequest("invalid-parameter", `In ${timeZone}, ${quoted(text)} is not ${A_TIME}.`);
  };
})
  .meta({
    anyOf: [
      { type: "string", format: "date-time" },
      { type: "string", format: "date" },
    ],
  })
  .optional();

export const DAY_OR_NONE = z.iso.date("a date, like 2026-03-01").optional();

/** In its usual spelling, since Luxon keeps a formatter for ever for each one that it is given. */
export const TIME_ZONE = parsed("a time zone, like America/New_York", (timeZone) =>
  isTimeZone(timeZone) ? new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone : undefined,
);

export const HOST = parsed("a domain's name, like go.example.com", normalHost).meta({ examples: ["go.example.com"] });
/** Null is the installation's default. */
const ALLOWANCE = z.int().min(0).max(MAX_ALLOWANCE).nullish();
export const ALLOWANCES = { requestsPerMinute: ALLOWANCE, linksPerDay: ALLOWANCE };

export const OF_METRIC = { metric: TEXT.default("click").describe("A built-in or declared metric") };
export const VIEWER = { viewer: NAME_OR_NONE.describe("The user for whom this is read") };
export const AFTER = {
  after: parsed("the token from a write's answer", decodeToken)
    .optional()
    .describe("A write's token. The read waits up to 5 s to include it."),
};

export const WRITTEN = { token: TEXT.describe("Give it to a read as `after`") };
export const REJECTED = z.array(named("Rejection", z.object({ index: COUNT, code: TEXT, message: TEXT })));
