import { IMPORTED_VISIT } from "../../../core/ports/past-clicks.ts";
import { codeOfCountryName } from "../../events/country.ts";
import { isFields, type Rejection, rejection } from "../../events/parse-event.ts";
import { PURPOSE_HEADERS } from "../../events/prefetch.ts";
import { pathOf, unescaped } from "../path-rules.ts";
import type { FieldNames } from "./field-layout.ts";
import type { LoggedRequest } from "./logged-request.ts";

/** The logs that are known by their content, each written as a user would state it. */

type Fields = Record<string, unknown>;

export interface LineLog {
  /** The first that fits a line is its layout. */
  layouts: { text: string; mayHideAgent?: true }[];
}

export interface FieldLog {
  fields: FieldNames;
  /** Whether a record that has this log's own names is one of its requests. Undefined if it has not. */
  isRequest(record: Fields): boolean | undefined;
  /** Undoes what is particular to the program's spelling. */
  mend?(logged: LoggedRequest, record: Fields): LoggedRequest;
  /** Why the default rule for paths cannot tell a record's link. */
  needsPathRule?(record: Fields): Rejection | undefined;
  /** What each of its clicks gets. */
  properties?: Record<string, string>;
}

const COMMON = '$* [$time_local] "$request" $status $size';
const BALANCED = '$time_iso8601 $name $remote_addr $target $a $b $c $status $d $e $f "$request" "$http_user_agent"$*';

export const LINE_LOGS = {
  combined: {
    layouts: [
      // Traefik's, which has a dash for every header unless it is told to keep them.
      ...['"$router" "$server"', '"$router" -', "- -"].map((route) => ({
        text: `${COMMON} "$http_referer" "$http_user_agent" $count ${route} \${taken}ms`,
        mayHideAgent: true as const,
      })),
      { text: `${COMMON}$* "$http_referer" "$http_user_agent" "$http_x_forwarded_for"$*` },
      { text: `${COMMON}$* "$http_referer" "$http_user_agent"$*` },
      { text: `${COMMON}$*` },
    ],
  },
  alb: { layouts: [{ text: `$type ${BALANCED}` }, { text: BALANCED }] },
} satisfies Record<string, LineLog>;

const capitalised = (header: string): string => header.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());

/** For a program that logs headers under Go's spelling of their names. */
const headersUnder = (prefix: string): FieldNames => ({
  userAgent: [`${prefix}User-Agent`],
  referrer: [`${prefix}Referer`],
  forwardedFor: [`${prefix}X-Forwarded-For`],
  country: [`${prefix}Cf-Ipcountry`, `${prefix}Cloudfront-Viewer-Country`],
  purpose: PURPOSE_HEADERS.map((header) => `${prefix}${capitalised(header)}`),
});

export const W3C: FieldNames = {
  time: ["timestamp(ms)", "timestamp"],
  method: ["cs-method"],
  path: ["cs-uri-stem", "cs-uri"],
  status: ["sc-status"],
  userAgent: ["cs(User-Agent)", "cs-user-agent"],
  referrer: ["cs(Referer)", "cs(Referrer)", "cs-referer"],
  address: ["c-ip"],
  forwardedFor: ["x-forwarded-for", "X-Forwarded-For", "cs(X-Forwarded-For)"],
  country: ["c-country"],
  purpose: ["Sec-Purpose", "cs(Sec-Purpose)"],
};

/** These logs have the time in two fields, in UTC, and no space in any. */
function fromW3c(logged: LoggedRequest, { date, time }: Fields, spaced: (text: string) => string): LoggedRequest {
  const mended = { ...logged };
  for (const part of ["userAgent", "forwardedFor", "referrer"] as const) {
    const value = logged[part];
    if (typeof value === "string") mended[part] = spaced(value);
  }
  return typeof date === "string" && typeof time === "string" ? { ...mended, time: `${date}T${time}Z` } : mended;
}

/** For a program that writes UTC, and does not always say so. */
const inUtc = (time: unknown): unknown =>
  typeof time === "string" && /^[^+]+ [\d:.]+$/.test(time) ? `${time}Z` : time;

const NO_VISITED_URL = rejection("missing-field", "the visit has no visitedUrl; name its link with --path /=link:KEY");
const KEY_OR_MORE = rejection(
  "invalid-field",
  "the visit's path has a slash; give --path '/{key+}=link:{key}' if keys have those, or else --path '/{key}/*=link:{key}'",
);

export const FIELD_LOGS = {
  cloudflare: {
    fields: {
      time: ["EdgeStartTimestamp", "EdgeEndTimestamp"],
      method: ["ClientRequestMethod"],
      path: ["ClientRequestURI", "ClientRequestPath"],
      status: ["EdgeResponseStatus"],
      userAgent: ["ClientRequestUserAgent"],
      referrer: ["ClientRequestReferer"],
      address: ["ClientIP"],
      country: ["ClientCountry"],
      purpose: PURPOSE_HEADERS.map((header) => `RequestHeaders.${header}`),
    },
    isRequest: (record) => "EdgeStartTimestamp" in record || "ClientRequestURI" in record || undefined,
    mend: (logged) => ({ ...logged, time: inUtc(logged.time) }),
  },
  cloudfront: {
    fields: W3C,
    isRequest: (record) => "cs-uri-stem" in record || undefined,
    // Older logs escape a space twice, as %2520.
    mend: ({ path, ...logged }, record) => ({
      ...fromW3c(logged, record, (text) => unescaped(unescaped(text))),
      path: typeof path === "string" ? path.replace(/%25(?=[0-9a-f]{2})/gi, "%") : path,
    }),
  },
  iis: {
    fields: W3C,
    isRequest: () => undefined,
    mend: (logged, record) => fromW3c(logged, record, (text) => text.replaceAll("+", " ")),
  },
  traefik: {
    fields: {
      time: ["StartUTC", "StartLocal", "time"],
      method: ["RequestMethod"],
      path: ["RequestPath"],
      status: ["DownstreamStatus"],
      address: ["ClientAddr", "ClientHost"],
      ...headersUnder("request_"),
    },
    isRequest: (record) =>
      "DownstreamStatus" in record || ("RequestPath" in record && "StartUTC" in record) || undefined,
    // `ClientHost` is the whole of `X-Forwarded-For` when the request has that.
    mend: (logged, { ClientHost }) => ({
      ...logged,
      forwardedFor: logged.forwardedFor ?? ClientHost,
      userAgent: logged.userAgent === "REDACTED" ? undefined : logged.userAgent,
    }),
  },
  caddy: {
    fields: {
      time: ["ts"],
      method: ["request.method"],
      path: ["request.uri"],
      status: ["status"],
      address: ["request.client_ip", "request.remote_ip", "request.remote_addr"],
      ...headersUnder("request.headers."),
    },
    // Its other loggers repeat a request that has failed.
    isRequest: ({ request, logger = "http.log.access", ts }) =>
      isFields(request) && "uri" in request && ts !== undefined
        ? typeof logger === "string" && logger.startsWith("http.log.access")
        : undefined,
    mend: (logged, { request }) => ({
      userAgent: isFields(request) && isFields(request.headers) ? "" : undefined,
      ...logged,
      time: inUtc(logged.time),
    }),
  },
  shlink: {
    fields: {
      time: ["date"],
      path: ["visitedUrl"],
      userAgent: ["userAgent"],
      referrer: ["referrer", "referer"],
      country: ["visitLocation.countryCode", "country"],
      bot: ["potentialBot"],
    },
    properties: { [IMPORTED_VISIT.property]: IMPORTED_VISIT.value },
    // Only a visit that found no link has a type.
    isRequest: (record) => ("potentialBot" in record && !("subject" in record) ? !record.type : undefined),
    // An empty cell cannot be told from a missing column. Before version 4.1 the path was not kept.
    mend: ({ path, userAgent, country, ...logged }) => ({
      ...logged,
      method: "GET",
      status: 302,
      path: path || "/",
      userAgent: userAgent || undefined,
      country: codeOfCountryName(country) ?? country,
    }),
    needsPathRule({ visitedUrl }) {
      if (!visitedUrl) return NO_VISITED_URL;
      return typeof visitedUrl === "string" && /.\/./.test(pathOf(visitedUrl)) ? KEY_OR_MORE : undefined;
    },
  },
} satisfies Record<string, FieldLog>;
