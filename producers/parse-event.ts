import { believableTime } from "../core/calendar.ts";
import { MAX_EVENT_BYTES, MAX_EVENT_DEPTH } from "../core/limits.ts";
import type { EventType } from "../core/metrics.ts";
import { parseTime } from "../core/parse-time.ts";
import { type Activity, activity } from "../schemas/activity.ts";
import { nameProblem, quoted, subjectProblem } from "../schemas/text.ts";
import { referrerHost } from "./referrer.ts";
import { judgeUserAgent } from "./user-agent.ts";

export interface Rejection {
  kind: "rejected";
  code: string;
  message: string;
}

export type ParsedEvent = { kind: "event"; event: Activity } | Rejection;

export interface EventRules {
  types: Map<string, EventType>;
  now: number;
  /** Set for files: an unusable optional field becomes unknown, and a time with no zone is in this one. */
  lenient?: { timeZone: string };
}

type Fields = Record<string, unknown>;

export const rejection = (code: string, message: string): Rejection => ({ kind: "rejected", code, message });
export const TOO_LARGE = rejection("event-too-large", `an event is at most ${MAX_EVENT_BYTES} bytes`);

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

/** An event as users write it, checked and enriched. Fields that it does not know are ignored. */
export function parseEvent(input: unknown, rules: EventRules): ParsedEvent {
  if (!isFields(input)) return rejection("invalid-event", "an event must be a JSON object");
  if (isTooDeep(input)) return rejection("event-too-deep", `an event nests at most ${MAX_EVENT_DEPTH} levels`);
  if (typeof input.type !== "string") return rejection("missing-field", "type is required, as text");
  const type = rules.types.get(input.type);
  if (!type) {
    const known = [...rules.types.keys()].join(", ");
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
  const event = activity({
    kind: type.kind,
    subject: input.subject,
    metric: metric.name,
    time: believableTime(fields.time() ?? rules.now, rules.now),
    id: fields.name("id"),
    actor: fields.name("actor"),
    member,
    country: fields.country(),
    referrer: referrer === null ? null : referrerHost(referrer),
    // Likes are usually sent by a backend, whose own agent says nothing of the person.
    bot: agent.bot && type.kind === "tally",
    browser: agent.browser,
    os: agent.os,
    device: agent.device,
  });
  return fields.rejection ?? { kind: "event", event };
}

/** Reads fields one by one, and keeps the first reason to reject the event. */
class FieldReader {
  rejection: Rejection | undefined;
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

  country(): string | null {
    const code = this.text("country")?.trim();
    if (code === undefined) return null;
    return /^[a-z]{2}$/i.test(code) ? code.toUpperCase() : this.unusable("country", "must be two letters, like BR");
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

export function identifierProblem(value: unknown): string | undefined {
  if (typeof value === "string") return nameProblem(value);
  // JSON has already rounded a longer number, and two ids would become one.
  return Number.isSafeInteger(value) ? undefined : "must be text, or a whole number of at most 15 digits";
}
