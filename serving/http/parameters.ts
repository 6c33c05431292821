import { DateTime } from "luxon";
import { isTimeZone } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_PAGE_ITEMS } from "../../core/limits.ts";
import { parseTime } from "../../core/parse-time.ts";
import type { Page } from "../../core/ports/auditor.ts";
import type { Day } from "../../schemas/counts/rows.ts";
import { userSubject } from "../../schemas/feeds/post.ts";
import { decodeToken, type WriteToken } from "../../schemas/log/token.ts";
import { isWholeNumber, MAX_NAME_BYTES, nameProblem, quoted, subjectProblem } from "../../schemas/text.ts";

export type Query = Record<string, string | string[] | undefined>;

export function checkedSubject(subject: string): string {
  const problem = subjectProblem(subject);
  if (problem) throw new BadRequest("invalid-subject", `The subject ${quoted(subject)} ${problem}.`);
  return subject;
}

/** A user can be followed, and so must fit in a subject. */
export function checkedUser(user: string): string {
  const problem = nameProblem(user) ?? subjectProblem(userSubject(user));
  if (problem) throw new BadRequest("invalid-parameter", `The user ${quoted(user)} ${problem}.`);
  return user;
}

/** A request's query. Each reader gives nothing for a parameter that is absent, and refuses one that is wrong. */
export class Parameters {
  private readonly query: Query;

  constructor(query: Query) {
    this.query = query;
  }

  all(name: string): string[] {
    return [this.query[name] ?? []].flat();
  }

  text(name: string): string | undefined {
    const [value, ...more] = this.all(name);
    if (more.length > 0) throw invalid(name, "given once");
    return value;
  }

  /** An empty one counts as absent. */
  name(name: string): string | undefined {
    const text = this.text(name) || undefined;
    if (text !== undefined && nameProblem(text)) throw invalid(name, `plain text of at most ${MAX_NAME_BYTES} bytes`);
    return text;
  }

  oneOf<T extends string>(name: string, choices: readonly T[], fallback?: T): T {
    const value = this.text(name) ?? fallback;
    const choice = choices.find((each) => each === value);
    if (choice === undefined) throw invalid(name, `one of ${choices.join(", ")}`);
    return choice;
  }

  /** In its usual spelling, since Luxon keeps a formatter for ever for each one that it is given. */
  timeZone(name: string): string | undefined {
    return this.parsed(name, "a time zone, like America/New_York", (timeZone) =>
      isTimeZone(timeZone) ? new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone : undefined,
    );
  }

  time(name: string, timeZone: string): number | undefined {
    // An offset's plus sign that was not escaped arrives as a space.
    return this.parsed(name, "a date or an RFC 3339 time, from 1970 on", (text) =>
      parseTime(text.replace(/(T[\d:.]+) (\d\d:\d\d)$/, "$1+$2"), timeZone),
    );
  }

  day(name: string): Day | undefined {
    const isDay = (text: string): boolean => /^\d{4}-\d\d-\d\d$/.test(text) && DateTime.fromISO(text).isValid;
    return this.parsed(name, "a date, like 2026-03-01", (text) => (isDay(text) ? text : undefined));
  }

  token(name: string): WriteToken | undefined {
    return this.parsed(name, "the token from a write's answer", decodeToken);
  }

  integer(name: string, min: number, max: number): number | undefined {
    const isWithin = (text: string): boolean => isWholeNumber(text, min, max);
    return this.parsed(name, `a number from ${min} to ${max}`, (text) => (isWithin(text) ? Number(text) : undefined));
  }

  limit(usual = MAX_PAGE_ITEMS): number {
    return this.integer("limit", 1, MAX_PAGE_ITEMS) ?? usual;
  }

  cursor(isValid: (text: string) => boolean): string | undefined {
    return this.parsed("cursor", "the next of an earlier page", (text) => (isValid(text) ? text : undefined));
  }

  /** For a list whose cursor counts the items before it. */
  page(): Page {
    return { limit: this.limit(), skipped: Number(this.cursor((text) => /^[1-9]\d{0,14}$/.test(text)) ?? 0) };
  }

  /** Gives the function that cuts the page that `limit` and `cursor` ask for out of a whole list. */
  pager(): <T>(list: T[]) => { items: T[]; next: string | null } {
    const { skipped, limit } = this.page();
    const end = skipped + limit;
    return (list) => ({ items: list.slice(skipped, end), next: end < list.length ? String(end) : null });
  }

  private parsed<T>(name: string, expected: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const value = parse(text);
    if (value === undefined) throw invalid(name, `${expected}, not ${quoted(text)}`);
    return value;
  }
}

function invalid(name: string, expected: string): BadRequest {
  return new BadRequest("invalid-parameter", `${name} must be ${expected}.`);
}
