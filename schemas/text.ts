import { z } from "zod";
import { withoutValidPrefix } from "./access/workspace-names.ts";
import { withoutDomain } from "./links/hosts.ts";

/** Subjects, ids, actors and breakdown values, in UTF-8. */
export const MAX_NAME_BYTES = 256;

/** Stored keys use control characters as separators, and UTF-8 cannot carry half a surrogate pair. */
const UNSTORABLE = /[\p{Cc}\p{Cs}]/u;
export const SUBJECT_FORM = /^[a-z][a-z0-9_-]*:[\s\S]/;
const METRIC = /^[a-z][a-z0-9_-]{0,31}$/;
const MAX_BYTES_PER_CODE_UNIT = 3;

/** Each check returns the end of a sentence that starts with the field's name, or undefined when the text is fine. */
export function nameProblem(text: string): string | undefined {
  if (text === "") return "is empty";
  if (text.length * MAX_BYTES_PER_CODE_UNIT > MAX_NAME_BYTES && Buffer.byteLength(text) > MAX_NAME_BYTES) {
    return `is longer than ${MAX_NAME_BYTES} bytes`;
  }
  return !isPlainAscii(text) && UNSTORABLE.test(text) ? "has a control character or broken Unicode" : undefined;
}

/** For short texts a loop is quicker than a pattern, or any call out of JavaScript. */
function isPlainAscii(text: string): boolean {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code > 0x7e) return false;
  }
  return true;
}

/** For a name that JSON may give as a number. */
export function identifierProblem(value: unknown): string | undefined {
  if (typeof value === "string") return nameProblem(value);
  // JSON has already rounded a longer number, and two ids would become one.
  return Number.isSafeInteger(value) ? undefined : "must be text, or a whole number of at most 15 digits";
}

export const NAME = z
  .string()
  .refine((text) => nameProblem(text) === undefined, {
    error: ({ input }) => `it ${nameProblem(String(input))}`,
  })
  .meta({ minLength: 1, maxLength: MAX_NAME_BYTES, pattern: "^[^\\x00-\\x1f\\x7f-\\x9f]*$" });

/** A name from the log. Limits apply to it without its workspace. */
export const STORED_NAME = z.string().refine((text) => nameProblem(withoutValidPrefix(text)) === undefined);

export const LINK_LEAD = "link:";

/** A link's domain does not count towards its subject's length. */
export function subjectProblem(text: string): string | undefined {
  const problem = nameProblem(text);
  return (
    (problem && text.startsWith(LINK_LEAD) ? nameProblem(withoutDomain(text)) : problem) ??
    (SUBJECT_FORM.test(text) ? undefined : "must be kind:id with a lower-case kind, like post:42")
  );
}

export function isWholeNumber(text: string, min: number, max: number): boolean {
  return /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max;
}

export function kindProblem(text: string): string | undefined {
  return text.includes(":") || subjectProblem(`${text}:x`)
    ? "must be a subject's part before the colon, like post"
    : undefined;
}

export function metricProblem(text: string): string | undefined {
  return METRIC.test(text) ? undefined : "must be a lower-case letter, then up to 31 of a-z, 0-9, _ and -";
}

/** Users' text as it appears in a message: short, on one line, and unable to steer a terminal. */
export function quoted(text: string): string {
  const shown = text.length > 60 ? `${text.slice(0, 60)}…` : text;
  return JSON.stringify(shown).replace(/\p{Cc}/gu, "?");
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
