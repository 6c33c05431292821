import type { EventType } from "../../core/metrics.ts";
import { isPlainTime } from "../../core/parse-time.ts";
import { quoted } from "../../schemas/text.ts";
import { countryCode } from "../country.ts";
import {
  type Accepted,
  type EventRules,
  isFields,
  parseEvent,
  parseJson,
  type Rejection,
  rejection,
  strayField,
  TOO_LARGE,
} from "../parse-event.ts";
import {
  CUT_SHORT,
  fromCaddy,
  fromCloudFront,
  fromCloudflare,
  fromCombined,
  isCaddy,
  isCloudFront,
  isCloudflare,
  isCombined,
  type LoggedRequest,
} from "./access-logs.ts";
import { EVENT_ROWS, fromCells } from "./event-columns.ts";
import { DEFAULT_PATH_RULE, type PathRule, parsePathRule, subjectOfTarget } from "./path-rules.ts";
import type { Row } from "./row.ts";
import { type Layout, type LayoutRules, RowSplitter } from "./row-splitter.ts";
import { type DateOrder, WrittenTimes } from "./written-times.ts";

const LAYOUTS = {
  ndjson: "lines",
  json: "json",
  csv: "csv",
  tsv: "tsv",
  bitly: "lines",
  combined: "lines",
  nginx: "lines",
  apache: "lines",
  caddy: "lines",
  cloudfront: "lines",
  cloudflare: "lines",
} satisfies Record<string, Layout>;

export type Format = keyof typeof LAYOUTS;
export const FORMATS = Object.keys(LAYOUTS) as Format[];

const W3C_DIRECTIVE = /^#(?:Version|Fields):/;
const RULES: LayoutRules = {
  ...EVENT_ROWS,
  headerNeeds: "the columns type and subject",
  isRow: (text) => W3C_DIRECTIVE.test(text) || isCombined(text),
};
const DEFAULT_RULES = [parsePathRule(DEFAULT_PATH_RULE) as PathRule];
const UNKNOWN = rejection(
  "invalid-json",
  `not JSON, a line of an access log, or a row below a header with ${RULES.headerNeeds}`,
);

export interface ReadingOptions {
  /** Default: by the content. */
  format?: Format | undefined;
  dateOrder?: DateOrder | undefined;
  pathRules?: PathRule[] | undefined;
  countryOf?: ((address: string) => unknown) | undefined;
}

export interface EventReaderPorts {
  types: Map<string, EventType>;
  timeZone: string;
  now: () => number;
}

type Fields = Record<string, unknown>;
type NotAnEvent = { kind: "not-an-event"; reason: string };
export type Reading = (Accepted & { warning?: string }) | NotAnEvent | Rejection;

const isScalar = (value: unknown): boolean => typeof value === "string" || typeof value === "number";
const notAnEvent = (reason: string): NotAnEvent => ({ kind: "not-an-event", reason });

/** Says what each row of one file means. */
export class EventReader {
  readonly splitter: RowSplitter;
  readonly times: WrittenTimes;
  private readonly ports: EventReaderPorts;
  private readonly options: ReadingOptions;
  private readonly rules: EventRules;
  /** As given, or that of the first line that showed one. */
  private lineFormat: Format | undefined;
  private w3cFields: string[] | undefined;
  private lastLogLine = "";
  private hasNamedStray = false;

  constructor(ports: EventReaderPorts, options: ReadingOptions) {
    const { format, dateOrder } = options;
    this.ports = ports;
    this.options = options;
    this.splitter = new RowSplitter(RULES, format && LAYOUTS[format]);
    this.times = new WrittenTimes(ports.timeZone, dateOrder);
    this.rules = { types: ports.types, now: 0, lenient: { timeZone: ports.timeZone } };
    this.lineFormat = format === "nginx" || format === "apache" ? "combined" : format;
  }

  get format(): Format | undefined {
    const { layout } = this.splitter;
    return layout === "lines" ? this.lineFormat : layout;
  }

  read({ text, cells, broken, isUnended }: Row): Reading {
    if (broken || text === undefined) return broken ?? TOO_LARGE;
    if (cells) {
      const read = fromCells(cells);
      return read.kind === "fields" ? this.fromTable(read.fields) : read;
    }
    if (this.lineFormat === "combined") return this.fromCombined(text, isUnended);
    if (text.startsWith("{") || this.splitter.layout === "json") return this.fromJson(text);
    this.lineFormat ??= W3C_DIRECTIVE.test(text) ? "cloudfront" : isCombined(text) ? "combined" : undefined;
    if (this.lineFormat === "combined") return this.fromCombined(text, isUnended);
    if (this.lineFormat === "cloudfront") return this.fromW3c(text);
    return this.lineFormat || parseJson(text).kind === "json" ? this.fromJson(text) : UNKNOWN;
  }

  /** Says once that a column is not used, which may be one that the file's author expects to count. */
  private fromTable(fields: Fields): Reading {
    const reading = this.fromFields(fields);
    const stray = this.hasNamedStray ? undefined : strayField(fields);
    if (stray === undefined || reading.kind !== "event" || reading.warning) return reading;
    this.hasNamedStray = true;
    return { ...reading, warning: `the column ${quoted(stray)} is ignored, as any other is; each row is one event` };
  }

  /** The start of a line that is still being written can pass for a whole one, which would count again when it has grown. */
  private fromCombined(text: string, isUnended = false): Reading {
    const quotesIn = (line: string): number => line.replaceAll('\\"', "").split('"').length;
    if (isUnended && quotesIn(text) < quotesIn(this.lastLogLine)) return CUT_SHORT;
    this.lastLogLine = text;
    return this.fromRequest(fromCombined(text));
  }

  private fromJson(text: string): Reading {
    const json = parseJson(text);
    if (json.kind === "rejected") return json;
    const { value } = json;
    if (!isFields(value)) return parseEvent(value, this.rules);
    const { format: given = "json" } = this.options;
    // Events and Bitly's lines have always been allowed in one file.
    const format = given === "json" ? formatOf(value) : given;
    this.lineFormat ??= format;
    if (format === "cloudflare") return this.fromRequest(fromCloudflare(value));
    if (format === "cloudfront") return this.fromRequest(fromCloudFront(value));
    if (format === "caddy") return this.fromRequest(fromCaddy(value));
    if (format !== "bitly") return this.fromFields(value);
    if ("_heartbeat_" in value) return notAnEvent("a heartbeat");
    const { h, t: time, a: userAgent, r: referrer, c: country } = value;
    if (typeof h !== "string") return rejection("missing-field", "h is required, as text");
    return this.fromFields({ type: "click", subject: `link:${h}`, time, userAgent, referrer, country });
  }

  private fromW3c(text: string): Reading {
    if (text.startsWith("#Fields:")) this.w3cFields = text.split(/\s+/).slice(1);
    if (text.startsWith("#")) return notAnEvent("a directive");
    const [names, values] = [this.w3cFields, text.split(text.includes("\t") ? "\t" : " ")];
    if (!names?.includes("cs-uri-stem")) return rejection("invalid-row", "no #Fields line above names cs-uri-stem");
    if (values.length < names.length) {
      return rejection("invalid-row", `the line has ${values.length} fields, and #Fields names ${names.length}`);
    }
    return this.fromRequest(fromCloudFront(Object.fromEntries(names.map((name, at) => [name, values[at]]))));
  }

  private fromRequest(request: LoggedRequest | Rejection | undefined): Reading {
    if (request?.kind !== "request") return request ?? notAnEvent("not a request");
    const { method, target, status, time, referrer, userAgent, address } = request;
    const missing = (["method", "target", "status", "time"] as const).find((field) => !isScalar(request[field]));
    if (missing) return rejection("missing-field", `the log does not give the request's ${missing}`);
    const [verb, code] = [String(method).trim().toUpperCase(), Number(status)];
    // A redirect is how a short link succeeds.
    if (code < 200 || code >= 400) return notAnEvent("not successful");
    if (Number.isNaN(code) || !/^[A-Z-]+$/.test(verb)) {
      return rejection("invalid-field", `${quoted(`${method} ${status}`)} is not a method and a status`);
    }
    if (verb !== "GET") return notAnEvent("not a GET");
    const subject = subjectOfTarget(String(target), this.options.pathRules ?? DEFAULT_RULES);
    if (subject === undefined) return notAnEvent("no path rule matches");
    const country = countryCode(request.country, address, this.options.countryOf);
    return this.fromFields({ type: "click", subject, time, referrer, userAgent, country });
  }

  private fromFields(fields: Fields): Reading {
    const { type, time: written } = fields;
    if (typeof type === "string" && !this.ports.types.has(type)) fields.type = type.trim().toLowerCase();
    this.rules.now = this.ports.now();
    if (written === undefined || written === null || written === "" || isPlainTime(written)) {
      return parseEvent(fields, this.rules);
    }
    const time = this.times.read(written);
    if (typeof time === "object") return time;
    fields.time = time === undefined ? null : new Date(time).toISOString();
    const parsed = parseEvent(fields, this.rules);
    if (time !== undefined || parsed.kind === "rejected") return parsed;
    const shown = typeof written === "object" ? "the time" : `the time ${quoted(String(written))}`;
    return { ...parsed, warning: `${shown} cannot be read, so the event counts as of now` };
  }
}

function formatOf(line: Fields): Format {
  if ("type" in line || "subject" in line) return "ndjson";
  if ("_heartbeat_" in line || typeof line.h === "string") return "bitly";
  if (isCloudflare(line)) return "cloudflare";
  if (isCloudFront(line)) return "cloudfront";
  return isCaddy(line) || isFields(line.request) ? "caddy" : "ndjson";
}
