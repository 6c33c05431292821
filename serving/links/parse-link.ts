import { BadRequest } from "../../core/errors.ts";
import { MAX_LINK_BYTES, MAX_TAGS, MAX_TITLE_LENGTH, MAX_VIEWERS } from "../../core/limits.ts";
import { aliasProblem } from "../../core/links/link-keys.ts";
import { parseTime } from "../../core/parse-time.ts";
import { isFields } from "../../producers/events/parse-event.ts";
import type { LinkSettings } from "../../schemas/links/link.ts";
import { identifierProblem, quoted } from "../../schemas/text.ts";
import type { LinkPolicy } from "./link-policy.ts";
import { checkedTarget } from "./target.ts";

export interface LinkRules {
  policy: LinkPolicy;
  now: number;
}

/** What a request asks for, before defaults. */
export interface LinkDraft {
  alias: string | undefined;
  given: Partial<LinkSettings> & { url: string };
}

const invalid = (field: string, problem: string): BadRequest => new BadRequest("invalid-field", `${field} ${problem}.`);

const READERS: { [F in keyof LinkSettings]: (value: unknown, rules: LinkRules) => LinkSettings[F] } = {
  url(value, { policy }) {
    if (typeof value !== "string") throw invalid("url", "must be text");
    return checkedTarget(value, policy);
  },
  title(value) {
    if (value === null || (typeof value === "string" && value.length <= MAX_TITLE_LENGTH)) return value;
    throw invalid("title", `must be text of at most ${MAX_TITLE_LENGTH} characters`);
  },
  tags: (value) => names("tags", value ?? [], MAX_TAGS),
  expiresAt(value, { now }) {
    const time = value === null ? null : parseTime(value);
    if (time === undefined) throw invalid("expiresAt", "must be null, or a time like 2030-03-01T12:00:00Z");
    if (time !== null && time <= now) throw invalid("expiresAt", "must be in the future");
    return time;
  },
  viewers(value, { policy }) {
    if (value === null) return null;
    if (policy.viewerSecret) return names("viewers", value, MAX_VIEWERS);
    throw invalid("viewers", "cannot be used until the operator sets TALLYHOUSE_VIEWER_SECRET");
  },
  forwardQuery(value) {
    if (typeof value === "boolean") return value;
    throw invalid("forwardQuery", "must be true or false");
  },
};

function names(field: string, value: unknown, most: number): string[] {
  if (!Array.isArray(value) || value.length > most) throw invalid(field, `must be a list of at most ${most} names`);
  for (const [index, name] of value.entries()) {
    const problem = identifierProblem(name);
    if (problem) throw invalid(`${field}[${index}]`, problem);
  }
  return [...new Set(value.map(String))];
}

/** An unknown field is refused: a misspelt `viewers` must not make a public link. */
export function parseLinkChanges(input: unknown, rules: LinkRules): Partial<LinkSettings> {
  const fields = fieldsOf(input);
  const stray = Object.keys(fields).find((field) => !Object.hasOwn(READERS, field));
  if (stray !== undefined) throw invalid(quoted(stray), `is not one of ${Object.keys(READERS).join(", ")}`);
  const given = Object.entries(READERS).filter(([field]) => field in fields);
  const changes = Object.fromEntries(given.map(([field, read]) => [field, read(fields[field], rules)]));
  if (Buffer.byteLength(JSON.stringify(changes)) <= MAX_LINK_BYTES) return changes;
  throw new BadRequest("link-too-large", `A link's fields are at most ${MAX_LINK_BYTES} bytes together.`);
}

export function parseLinkDraft(input: unknown, rules: LinkRules): LinkDraft {
  const { alias = null, ...settings } = fieldsOf(input);
  const problem = alias === null ? undefined : typeof alias === "string" ? aliasProblem(alias) : "must be text";
  if (problem) throw new BadRequest("invalid-alias", `alias ${problem}.`);
  const { url, ...given } = parseLinkChanges(settings, rules);
  if (url === undefined) throw new BadRequest("missing-field", "url is required.");
  return { alias: (alias as string | null) ?? undefined, given: { url, ...given } };
}

export function withDefaults({ given }: LinkDraft, { policy, now }: LinkRules): LinkSettings {
  const expiresAt = policy.defaultLifeMs === null ? null : now + policy.defaultLifeMs;
  return { title: null, tags: [], expiresAt, viewers: null, forwardQuery: false, ...given };
}

function fieldsOf(input: unknown): Record<string, unknown> {
  if (isFields(input)) return input;
  throw new BadRequest("invalid-link", "A link must be a JSON object.");
}
