import { believableTime } from "../../core/calendar.ts";
import type { EventType } from "../../core/counts/metrics.ts";
import { MAX_EVENT_BYTES, MAX_EVENT_DEPTH } from "../../core/limits.ts";
import { parseTime } from "../../core/parse-time.ts";
import { storedName, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { type Activity, activity, MAX_AMOUNT } from "../../schemas/activity.ts";
import { encodeContent, isSelfFollow, postIdOf, postSubject } from "../../schemas/feeds/post.ts";
import { isPostKind, kindsOf, type PostKind } from "../../schemas/kinds.ts";
import type { Properties } from "../../schemas/properties.ts";
import { identifierProblem, quoted, subjectProblem } from "../../schemas/text.ts";
import { isCountryCode, knownCountry } from "./country.ts";
import { CONTENT_FIELDS, parseContent } from "./parse-content.ts";
import { parseProperties } from "./parse-properties.ts";
import { referrerHost } from "./referrer.ts";
import { judgeUserAgent } from "./user-agent.ts";

export interface Rejection {
  kind: "rejected";
  code: string;
  message: string;
}

export interface Accepted {
  kind: "event";
  event: Activity;
  /** It competes with others by its time, as a toggle's word or an edit does, and has named none that is believed. */
  needsOrderedTime?: boolean;
  /** What a file's row has that was left out. */
  warning?: string | undefined;
}

export type ParsedEvent = Accepted | Rejection;

export interface EventRules {
  workspace: WorkspaceId;
  types: Map<string, EventType>;
  now: number;
  /** Set for files: an unusable optional field becomes unknown, and a time with no zone is in this one. */
  lenient?: { timeZone: string };
}

type Fields = Record<string, unknown>;

const EVENT_FIELDS = ["type", "subject", "id", "time", "actor", "commentId", "country", "referrer", "userAgent", "bot"];
const POST_FIELDS = new Set([...EVENT_FIELDS, "author", ...CONTENT_FIELDS]);
const KNOWN_FIELDS = new Set([...POST_FIELDS, "amount", "properties"]);

/** The first field with a value that no event has a use for. */
export const strayField = (input: Fields, known = KNOWN_FIELDS): string | undefined =>
  Object.keys(input).find((field) => !known.has(field) && (input[field] ?? "") !== "");

export const rejection = (code: string, message: string): Rejection => ({ kind: "rejected", code, message });
export const TOO_LARGE = rejection("event-too-large", `an event is at most ${MAX_EVENT_BYTES} bytes`);
export const SELF_FOLLOW = rejection("self-follow", "a user cannot follow themselves");

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function parseJson(text: string): { kind: "json"; value: unknown } | Rejection {
  try {
    return { kind: "json", value: JSON.parse(text) };
  } catch (error) {
    return rejection("invalid-json", `not JSON: ${(error as Error).message.replace(/\p{Cc}/gu, "?")}`);
  }
}

export function isTooDeep(value: unknown, levels = MAX_EVENT_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isTooDeep(inner, levels - 1));
}

/** An event as users write it, checked, enriched and put into its workspace. Fields that it does not know are ignored, except in a post. */
export function parseEvent(input: unknown, rules: EventRules): ParsedEvent {
  if (!isFields(input)) return rejection("invalid-event", "an event must be a JSON object");
  if (isTooDeep(input)) return rejection("event-too-deep", `an event nests at most ${MAX_EVENT_DEPTH} levels`);
  if (typeof input.type !== "string") return rejection("missing-field", "type is required, as text");
  if (isPostKind(input.type)) return parsePost(input.type, input, rules);
  const type = rules.types.get(input.type);
  if (!type) {
    const known = [...rules.types.keys(), ...kindsOf("post")].join(", ");
    return rejection("unknown-type", `type ${quoted(input.type)} is not one of ${known}`);
  }
  if (typeof input.subject !== "string") return rejection("missing-field", "subject is required, as text");
  const problem = subjectProblem(input.subject);
  if (problem) return rejection("invalid-field", `subject ${problem}`);

  const fields = new FieldReader(input, rules);
  const { metric } = type;
  const member = metric.kind === "toggle" ? fields.required(metric.memberField, input.type) : null;
  const agent = judgeUserAgent(fields.text("userAgent"));
  const referrer = fields.text("referrer");
  const named = fields.time();
  // Likes are usually sent by a backend, whose own agent says nothing of the person.
  const bot = (fields.flag("bot") ?? agent.bot) && metric.kind !== "toggle";
  const event = activity({
    kind: type.kind,
    subject: storedName(rules.workspace, input.subject),
    metric: metric.name,
    time: believableTime(named ?? rules.now, rules.now),
    id: fields.name("id"),
    actor: fields.name("actor"),
    member,
    country: fields.country(),
    referrer: referrer === null ? null : referrerHost(referrer),
    amount: metric.kind === "sum" ? fields.amount(input.type) : fields.noAmount(),
    properties: fields.properties(),
    bot,
    botName: bot ? agent.botName : null,
    browser: agent.browser,
    os: agent.os,
    device: agent.device,
  });
  const needsOrderedTime = metric.kind === "toggle" && event.time !== named;
  const { warning } = fields;
  return fields.rejection ?? (isSelfFollow(event) ? SELF_FOLLOW : { kind: "event", event, needsOrderedTime, warning });
}

/** The post is named by `subject`, or else by `id`. */
function parsePost(kind: PostKind, input: Fields, rules: EventRules): ParsedEvent {
  const fields = new FieldReader(input, rules);
  const given = fields.text("subject");
  const subject = given ?? postSubject(fields.required("id", `${kind} with no subject`) ?? "");
  const author = kind === "post" ? fields.required(input.author || !input.actor ? "author" : "actor", kind) : null;
  const named = fields.time();
  const time = believableTime(named ?? rules.now, rules.now);
  const id = given === null ? null : fields.name("id");
  if (fields.rejection) return fields.rejection;
  const problem = postIdOf(subject) === undefined ? "must start with post:" : subjectProblem(subject);
  if (problem) return rejection("invalid-field", `${given === null ? "id, after post:," : "subject"} ${problem}`);

  const event = activity({ kind, subject: storedName(rules.workspace, subject), metric: "", time, id, actor: author });
  if (kind === "unpost") return { kind: "event", event };
  // A misspelt `audience` must not make a public post.
  const stray = strayField(input, POST_FIELDS);
  if (stray !== undefined)
    return rejection("invalid-field", `${quoted(stray)} is not a field of a post; put your own in attributes`);
  const parsed = parseContent(input, rules.lenient !== undefined);
  if ("code" in parsed) return rejection(parsed.code, parsed.message);
  const needed = kind === "post" ? (["body"] as const) : CONTENT_FIELDS;
  if (!needed.some((field) => field in parsed.content)) {
    return rejection("missing-field", `${needed.join(" or ")} is required for a ${kind}`);
  }
  const needsOrderedTime = kind === "post.edit" && time !== named;
  return { kind: "event", event: { ...event, body: encodeContent(parsed.content) }, needsOrderedTime };
}

/** With a point or a comma it could mean thousands or a fraction, but for the zero that pandas writes. */
const WHOLE_NUMBER = /^[+-]?\d+(?:\.0)?$/;

/** Reads fields one by one, and keeps the first reason to reject the event. */
class FieldReader {
  rejection: Rejection | undefined;
  warning: string | undefined;
  private readonly input: Fields;
  private readonly rules: EventRules;

  constructor(input: Fields, rules: EventRules) {
    this.input = input;
    this.rules = rules;
  }

  required(field: string, type: string): string | null {
    const value = this.given(field);
    const problem = value === undefined ? `is required for a ${type}` : identifierProblem(value);
    if (problem === undefined) return String(value);
    this.rejection ??= rejection(value === undefined ? "missing-field" : "invalid-field", `${field} ${problem}`);
    return null;
  }

  name(field: string): string | null {
    const value = this.given(field);
    if (value === undefined) return null;
    const problem = identifierProblem(value);
    return problem === undefined ? String(value) : this.unusable(field, problem);
  }

  text(field: string): string | null {
    const value = this.given(field) ?? null;
    return value === null || typeof value === "string" ? value : this.unusable(field, "must be text");
  }

  flag(field: string): boolean | null {
    const value = this.given(field) ?? null;
    return value === null || typeof value === "boolean" ? value : this.unusable(field, "must be true or false");
  }

  /** Digits are taken too, since a table has only text. */
  amount(type: string): number {
    const value = this.given("amount");
    const amount = typeof value === "string" && WHOLE_NUMBER.test(value) ? Number(value) : value;
    if (typeof amount === "number" && Number.isInteger(amount) && Math.abs(amount) <= MAX_AMOUNT) return amount || 0;
    this.rejection ??=
      value === undefined
        ? rejection("missing-field", `amount is required for a ${type}`)
        : rejection("invalid-field", "amount must be a whole number within ±10^12, such as cents, with no separators");
    return 0;
  }

  /** Whoever sends an amount expects it to count. */
  noAmount(): 1 {
    const amount = this.given("amount") ?? 1;
    if (amount === 1 || (typeof amount === "string" && Number(amount) === 1)) return 1;
    this.unusable("amount", "must be 1 or left out, since only a sum has amounts");
    this.warning = "the amount is not 1, and is ignored: each event counts once";
    return 1;
  }

  /** A table has them as JSON. */
  properties(): Properties | null {
    const value = this.given("properties");
    if (value === undefined) return null;
    const json = this.rules.lenient && typeof value === "string" ? parseJson(value) : undefined;
    const given = json?.kind === "json" ? json.value : value;
    const { properties, problem } = isFields(given)
      ? parseProperties(given)
      : { properties: null, problem: "must be an object of names and texts" };
    if (problem === undefined) return properties;
    this.unusable("properties", problem);
    this.warning ??= `the properties ${problem}; the event counts with those that fit`;
    return properties;
  }

  country(): string | null {
    const code = this.text("country")?.trim();
    if (code === undefined) return null;
    return isCountryCode(code) ? knownCountry(code) : this.unusable("country", "must be two letters, like BR");
  }

  time(): number | null {
    const value = this.given("time");
    if (value === undefined) return null;
    const time = parseTime(value, this.rules.lenient?.timeZone);
    return time ?? this.unusable("time", "must be an RFC 3339 time after 1970, like 2026-03-01T12:00:00Z");
  }

  private given(field: string): unknown {
    const value = this.input[field];
    return value === null || value === "" ? undefined : value;
  }

  private unusable(field: string, problem: string): null {
    if (!this.rules.lenient) this.rejection ??= rejection("invalid-field", `${field} ${problem}`);
    return null;
  }
}
