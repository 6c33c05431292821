import { isIP } from "node:net";
import { quoted } from "../../../schemas/text.ts";
import { clientAddress, type IsProxy } from "../../events/client-address.ts";
import { countryCode } from "../../events/country.ts";
import { type Rejection, rejection } from "../../events/parse-event.ts";
import { isPrefetch } from "../../events/prefetch.ts";
import { judgeVisitor } from "../../events/user-agent.ts";
import { utmProperties } from "../../events/utm.ts";
import { flagIn } from "../cells.ts";
import { DEFAULT_PATH_RULE, type PathRule, parsePathRule, subjectOfTarget } from "../path-rules.ts";

/** What a layout can name. `request` is a whole request line, in place of `method` and `path`. */
export const PARTS = [
  "time",
  "method",
  "path",
  "request",
  "status",
  "userAgent",
  "referrer",
  "address",
  "forwardedFor",
  "country",
  "purpose",
  "bot",
] as const;
export type Part = (typeof PARTS)[number];

/** A part is absent if the log does not record it, and blank if the request did not have it. */
export type LoggedRequest = Partial<Record<Part, unknown>>;

/** What the edge would have gone by. */
export interface LogRules {
  pathRules?: PathRule[] | undefined;
  isProxy?: IsProxy | undefined;
  countryOf?: ((address: string) => unknown) | undefined;
}

export type NotAnEvent = { kind: "not-an-event"; reason: string };
export const notAnEvent = (reason: string): NotAnEvent => ({ kind: "not-an-event", reason });

const DEFAULT_RULES = [parsePathRule(DEFAULT_PATH_RULE) as PathRule];

const isScalar = (value: unknown): boolean => typeof value === "string" || typeof value === "number";
const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** The end of a sentence that starts with "It", if a layout with these parts could give no click. */
export function lackingParts(parts: Part[]): string | undefined {
  const needed: Part[] = parts.includes("request") ? ["time", "status"] : ["time", "status", "method", "path"];
  const lacking = needed.filter((part) => !parts.includes(part));
  return lacking.length > 0 ? `must also give the request's ${lacking.join(" and ")}` : undefined;
}

/** The fields of the click that a request was, by the rules that the edge has for a visit. */
export function clickOf(
  logged: LoggedRequest,
  { pathRules = DEFAULT_RULES, isProxy, countryOf }: LogRules,
  given?: Record<string, string>,
): { kind: "fields"; fields: Record<string, unknown> } | NotAnEvent | Rejection {
  const line = textOf(logged.request)?.split(" ");
  const { method = line?.[0], path = line && (line[1] ?? ""), status, time, referrer, userAgent } = logged;
  const missing = Object.entries({ method, path, status, time }).find(([, value]) => !isScalar(value));
  if (missing) return rejection("missing-field", `the log does not give the request's ${missing[0]}`);
  const [verb, code] = [String(method).trim().toUpperCase(), status === "-" ? 0 : Number(status)];
  // A redirect is how a short link succeeds.
  if (code < 200 || code >= 400) return notAnEvent("not successful");
  if (Number.isNaN(code) || !/^[A-Z-]+$/.test(verb)) {
    return rejection("invalid-field", `${quoted(`${method} ${status}`)} is not a method and a status`);
  }
  if (verb !== "GET") return notAnEvent("not a GET");
  if (isPrefetch(logged.purpose)) return notAnEvent("a prefetch");
  const subject = subjectOfTarget(String(path), pathRules);
  if (subject === undefined) return notAnEvent("no path rule matches");

  const address = clientAddress(textOf(logged.address), forwardedIn(logged), isProxy);
  const country = countryCode(logged.country, address, countryOf);
  const bot = flagIn(logged.bot) === true || (userAgent !== undefined && judgeVisitor(textOf(userAgent) ?? "").bot);
  const utm = utmProperties(String(path));
  const properties = given ? { ...utm, ...given } : utm;
  return { kind: "fields", fields: { type: "click", subject, time, referrer, userAgent, country, bot, properties } };
}

/** A built-in layout may take some other field for it, and an absent header is written as a dash. */
function forwardedIn({ forwardedFor }: LoggedRequest): string | undefined {
  const text = textOf(forwardedFor);
  return text?.split(/[\s,]+/).some((hop) => isIP(clientAddress(hop, "", undefined))) ? text : undefined;
}
