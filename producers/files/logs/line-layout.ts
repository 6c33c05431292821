import { isIP } from "node:net";
import { PURPOSE_HEADERS } from "../../events/prefetch.ts";
import { headerVariable, inNginxNotation } from "./layout-text.ts";
import { type LoggedRequest, lackingParts, type Part } from "./logged-request.ts";
import { shapeOfPiece, timeFromPieces } from "./time-pieces.ts";

export interface LoggedLine extends LoggedRequest {
  /** The texts that could be a user agent which the layout has missed, by the name of their variable. */
  others(): [string, string][];
}

/** Undefined for a line that is laid out otherwise. */
export type LineLayout = (line: string) => LoggedLine | undefined;

/** By nginx's names. Where a layout has several for one part, the first of these that is not blank gives it. */
const VARIABLES: Partial<Record<Part, string[]>> = {
  time: ["time_iso8601", "time_local", "msec"],
  request: ["request"],
  method: ["request_method"],
  path: ["request_uri", "uri", "document_uri"],
  status: ["status", "first_status"],
  userAgent: ["http_user_agent"],
  referrer: ["http_referer"],
  address: ["remote_addr", "realip_remote_addr"],
  forwardedFor: ["http_x_forwarded_for", "proxy_add_x_forwarded_for"],
  country: ["http_cf_ipcountry", "http_cloudfront_viewer_country", "geoip_country_code", "geoip2_data_country_code"],
  purpose: PURPOSE_HEADERS.map(headerVariable),
};
/** Any text, in a layout of either kind. */
export const ANY = "*";
const VARIABLE = /\$(\*|\w+|\{\w+\})/;
const IN_QUOTES = '[^"\\\\]*(?:\\\\.[^"\\\\]*)*';
const SHAPES: Record<string, string> = {
  status: "\\d{3}|-",
  first_status: "\\d{3}|-",
  time_local: "\\d\\d?/\\w+/\\d{4}[\\d:.]+(?: [+-]\\d{4})?",
  time_iso8601: "\\d{4}-\\d\\d-\\d\\dT[\\d:.]+(?:Z|[+-]\\d\\d:?\\d\\d)?",
  msec: "[\\d.]+",
  request_method: "[A-Z-]+",
  is_args: "\\??",
};

/**
 * Compiles the text of nginx's `log_format` or Apache's `LogFormat`, with or without the directive around it. Gives the end
 * of a sentence that starts with "It" if that cannot give a click.
 */
export function parseLineLayout(given: string): LineLayout | string {
  const pieces = inNginxNotation(given).split(VARIABLE);
  const names = pieces.flatMap((piece, at) => (at % 2 === 1 ? piece.replace(/[{}]/g, "") : []));
  const groups = Object.entries(VARIABLES)
    .map(([part, known]) => [part as Part, known.map((name) => names.indexOf(name) + 1).filter(Boolean)] as const)
    .filter(([, found]) => found.length > 0);
  const timeOf = timeFromPieces(names);
  const problem = lackingParts([...groups.map(([part]) => part), ...(timeOf ? (["time"] as const) : [])]);
  if (problem) return problem;

  const literals = pieces.filter((_, at) => at % 2 === 0);
  const source = names.map((_, at) => literalPattern(literals[at] as string) + variablePattern(names, literals, at));
  const pattern = new RegExp(`^${source.join("")}${literalPattern(literals.at(-1) as string)}$`, "s");
  const taken = new Set(groups.flatMap(([part, some]) => (part === "referrer" || part === "forwardedFor" ? [] : some)));
  const otherPlaces = names.flatMap((_, at) => (taken.has(at + 1) ? [] : at));
  return (line) => {
    const found = pattern.exec(line);
    if (!found) return undefined;
    const logged: LoggedLine = {
      others: () => otherPlaces.map((at) => [names[at] as string, found[at + 1] as string]),
    };
    for (const [part, some] of groups) logged[part] = found[some.find((at) => found[at] !== "-") ?? some[0] ?? 0];
    logged.time ??= timeOf?.(found.slice(1));
    // Both servers write a byte beyond ASCII as \xE9.
    for (const part of ["request", "path"] as const) logged[part] &&= String(logged[part]).replaceAll("\\x", "%");
    if (names[0] === ANY) logged.address ??= found[1]?.split(/[, "]+/).find(isIP);
    return logged;
  };
}

function literalPattern(literal: string): string {
  return literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/ +/g, " +(?! )");
}

/** A value is taken whole and never given back, so a line that does not fit fails at once. */
function variablePattern(names: string[], literals: string[], at: number): string {
  const [name, next] = [names[at] as string, literals[at + 1] as string];
  if (name === ANY && at === names.length - 1 && next === "") return "(.*)";
  // It never ends within a run of spaces, which would be gone through again from each.
  if (name === ANY) return `(${at === 0 ? "." : '[^"]'}*?)(?!(?<= ) )`;
  const end = literals.slice(at + 1).join("");
  const isQuoted =
    literals
      .slice(0, at + 1)
      .join("")
      .split('"').length %
      2 ===
    0;
  const isBeforePath = next === "" && VARIABLES.path?.includes(names[at + 1] as string);
  const own = SHAPES[name] ?? shapeOfPiece(name) ?? (isBeforePath ? "[^/\\s]*" : undefined);
  const shape = own ?? (isQuoted && end.startsWith('"') ? IN_QUOTES : unquotedShape(name, end));
  return `(?=(${shape}))\\${at + 1}(?:)`;
}

/** Up to the text that follows it, except for the values that have spaces of their own. */
function unquotedShape(name: string, end: string): string {
  if (end === "" && name === "http_user_agent") return ".*";
  if (end !== "" && !end.startsWith(" ")) return `[^${end.charAt(0).replace(/[\\\]^]/, "\\$&")}]*`;
  if (name === "request") return "\\S+(?: \\S+ HTTP/\\S+)?";
  if (name === "remote_user" && end.startsWith(" [")) return ".*?(?= \\[)";
  return "\\S*(?:(?:(?<=,) | : )\\S+)*";
}
