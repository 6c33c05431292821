import { isIP } from "node:net";
import { PURPOSE_HEADERS } from "../../prefetch.ts";
import { type LoggedRequest, lackingParts, type Part } from "./logged-request.ts";

/** Nothing for a line that is laid out otherwise. `after` is the text that follows the request's status. */
export type LineLayout = (line: string) => (LoggedRequest & { after: string }) | undefined;

const headerVariable = (header: string): string => `http_${header.toLowerCase().replaceAll("-", "_")}`;

/** By nginx's names. Where a layout has several for one part, the first of these that is not blank gives it. */
const VARIABLES: Partial<Record<Part, string[]>> = {
  time: ["time_iso8601", "time_local", "msec", "time"],
  request: ["request"],
  method: ["request_method"],
  path: ["request_uri", "uri", "document_uri"],
  status: ["status"],
  userAgent: ["http_user_agent"],
  referrer: ["http_referer"],
  address: ["remote_addr", "realip_remote_addr"],
  forwardedFor: ["http_x_forwarded_for", "proxy_add_x_forwarded_for"],
  country: ["http_cf_ipcountry", "http_cloudfront_viewer_country", "geoip_country_code", "geoip2_data_country_code"],
  purpose: PURPOSE_HEADERS.map(headerVariable),
};
/** Apache's directives, as nginx's variables. */
const DIRECTIVES: Record<string, string> = {
  h: "remote_addr",
  a: "remote_addr",
  u: "remote_user",
  r: "request",
  m: "request_method",
  U: "uri",
  q: "args",
  s: "status",
};
/** Any text, in a layout of either kind. */
const ANY = "*";
const VARIABLE = /\$(\*|\w+|\{\w+\})/;
const DIRECTIVE = /%[!\d,<>]*(?:\{([^}]*)\})?[<>]?(\^..|[a-zA-Z%])/g;
const IN_QUOTES = '[^"\\\\]*(?:\\\\.[^"\\\\]*)*';
const SHAPES: Record<string, string> = {
  status: "\\d{3}|-",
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
  const text = withoutDirective(given.trim());
  const pieces = (/\$[\w{]/.test(text) ? text : fromApache(text)).split(VARIABLE);
  const names = pieces.flatMap((piece, at) => (at % 2 === 1 ? piece.replace(/[{}]/g, "") : []));
  const groups = Object.entries(VARIABLES)
    .map(([part, known]) => [part as Part, known.map((name) => names.indexOf(name) + 1).filter(Boolean)] as const)
    .filter(([, found]) => found.length > 0);
  const problem = lackingParts(groups.map(([part]) => part));
  if (problem) return problem;

  const literals = pieces.filter((_, at) => at % 2 === 0);
  const source = names.map((_, at) => literalPattern(literals[at] as string) + variablePattern(names, literals, at));
  const pattern = new RegExp(`^${source.join("")}${literalPattern(literals.at(-1) as string)}$`, "s");
  const afterStatus = names.indexOf("status") + 2;
  return (line) => {
    const found = pattern.exec(line);
    if (!found) return undefined;
    const logged: LoggedRequest & { after: string } = { after: found.slice(afterStatus).join(" ") };
    for (const [part, some] of groups) logged[part] = found[some.find((at) => found[at] !== "-") ?? some[0] ?? 0];
    // Both servers write a byte beyond ASCII as \xE9.
    for (const part of ["request", "path"] as const) logged[part] &&= String(logged[part]).replaceAll("\\x", "%");
    if (names[0] === ANY) logged.address ??= found[1]?.split(/[, "]+/).find(isIP);
    return logged;
  };
}

function withoutDirective(text: string): string {
  const quoted = [...text.matchAll(/'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/gs)];
  const isWhole = /^(?:log_format|LogFormat|CustomLog)\s/.test(text);
  const bare = isWhole ? quoted.map(([, single, double]) => single ?? double).join("") : text;
  return bare.replaceAll("\\t", "\t").replace(/\\(["'])/g, "$1");
}

function fromApache(text: string): string {
  return text.replace(DIRECTIVE, (_, argument: string | undefined, letter: string) => {
    if (letter === "%") return letter;
    if (letter === "t" && argument === undefined) return "[$time_local]";
    const isTime = letter === "t" && !argument?.endsWith("_frac");
    const name = letter === "i" ? headerVariable(argument ?? "") : isTime ? "time" : DIRECTIVES[letter];
    return `\${${name?.replace(/\W/g, "_") ?? "other"}}`;
  });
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
  const shape = SHAPES[name] ?? (isQuoted && end.startsWith('"') ? IN_QUOTES : unquotedShape(name, end));
  return `(?=(${shape}))\\${at + 1}(?:)`;
}

/** Up to the text that follows it, except for the values that have spaces of their own. */
function unquotedShape(name: string, end: string): string {
  if (end === "") return ".*";
  if (!end.startsWith(" ")) return `[^${end.charAt(0).replace(/[\\\]^]/, "\\$&")}]*`;
  if (name === "request") return "\\S+(?: \\S+ HTTP/\\S+)?";
  if (name === "remote_user" && end.startsWith(" [")) return ".*?(?= \\[)";
  if (name === "time") return "\\S+(?: \\d\\d:[\\d:.]+)?(?: [+-]\\d{4}\\b)?";
  return "\\S*(?:(?:(?<=,) | : )\\S+)*";
}
