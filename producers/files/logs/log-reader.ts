import { rejection } from "../../events/parse-event.ts";
import { type FieldNames, requestIn } from "./field-layout.ts";
import { FIELD_LOGS, type FieldLog, LINE_LOGS, type LineLog, W3C } from "./known-logs.ts";
import { type LineLayout, parseLineLayout } from "./line-layout.ts";
import { clickOf, type LogRules, notAnEvent } from "./logged-request.ts";
import { agentMissedInLine, agentMissedInRecord, hasAgentInPlace } from "./missed-agent.ts";

type Fields = Record<string, unknown>;
type LineFormat = keyof typeof LINE_LOGS;
type FieldFormat = keyof typeof FIELD_LOGS;
export type LogFormat = LineFormat | FieldFormat;
export type LogReading = ReturnType<typeof clickOf>;

export const LOG_FORMATS = [...Object.keys(LINE_LOGS), ...Object.keys(FIELD_LOGS)] as LogFormat[];

export interface LogOptions extends LogRules {
  layout?: LineLayout | undefined;
  fields?: FieldNames | undefined;
}

const LINE_LAYOUTS = Object.entries<LineLog>(LINE_LOGS).flatMap(([format, { layouts }]) =>
  layouts.map(({ text, mayHideAgent }) => ({
    format: format as LineFormat,
    mayHideAgent,
    read: parseLineLayout(text) as LineLayout,
  })),
);
const W3C_DIRECTIVE = /^#(?:Version|Fields|Software|Date|Remark):/;
const TIME_IN_BRACKETS = / \[\d\d?\/\w+\/\d{4}:/;
const STATE_IT = "state it with --layout, as nginx's log_format or Apache's LogFormat";
const CUT_SHORT = rejection("invalid-row", "the log line is cut short, or lacks a quote");
const UNKNOWN_LAYOUT = rejection("invalid-row", `the line has no layout that is known; ${STATE_IT}`);
const OTHER_LAYOUT = rejection("invalid-row", "the line does not have the layout that --layout states");
const AGENT_MISPLACED = rejection("invalid-row", `the user agent is not where a combined log has it; ${STATE_IT}`);

export const isLogLine = (text: string): boolean =>
  W3C_DIRECTIVE.test(text) || TIME_IN_BRACKETS.test(text) || LINE_LAYOUTS.some(({ read }) => read(text));

const quotesIn = (line: string): number => line.replace(/\\./g, "").split('"').length - 1;

/** Reads the requests of one file, by the layout that was stated or else by the known one that fits. */
export class LogReader {
  /** That of the first row which showed one. */
  seen: LogFormat | undefined;
  private readonly options: LogOptions;
  private readonly given: LogFormat | undefined;
  private w3cNames: string[] | undefined;
  private lastLine = "";

  constructor(options: LogOptions, given: LogFormat | undefined) {
    this.options = options;
    this.given = given;
    this.seen = given;
  }

  get isReadingLines(): boolean {
    return this.lastLine !== "" || this.w3cNames !== undefined;
  }

  /** A line that is not JSON. */
  line(text: string, isUnended = false): LogReading {
    if (W3C_DIRECTIVE.test(text) || (this.w3cNames && text.startsWith("#"))) {
      if (text.startsWith("#Fields:")) this.w3cNames = this.spelledAsWanted(text.split(/\s+/).slice(1));
      return notAnEvent("a directive");
    }
    if (this.w3cNames || this.given === "cloudfront" || this.given === "iis") return this.w3cLine(text);
    // The start of a line that is still being written can pass for a whole one, which would count again when it has grown.
    const quotes = quotesIn(text);
    if (isUnended && quotes < quotesIn(this.lastLine)) return CUT_SHORT;
    this.lastLine = text;
    const stated = this.options.layout?.(text);
    if (stated) {
      const click = clickOf(stated, this.options);
      return (click.kind === "fields" && agentMissedInLine(stated)) || click;
    }
    if (quotes % 2 === 1) return CUT_SHORT;
    return this.options.layout ? OTHER_LAYOUT : this.knownLine(text);
  }

  /** Undefined if no log has such a record. */
  record(record: Fields): LogReading | undefined {
    const { fields } = this.options;
    if (fields) return this.clickIn(record, { fields });
    for (const [format, log] of Object.entries<FieldLog>(FIELD_LOGS)) {
      const isRequest = (this.given ?? format) === format ? log.isRequest(record) : undefined;
      if (isRequest !== undefined)
        return isRequest ? this.known(format as FieldFormat, record) : notAnEvent("not a request for a link");
    }
    // Servers write what else they have to say into the same file.
    const isMessage =
      "msg" in record &&
      "level" in record &&
      !Object.keys(record).some((name) => /^(?:status|method|req|http(?:$|req))/i.test(name));
    if (isMessage || (this.seen === "caddy" && "logger" in record)) return notAnEvent("a server's message");
    return this.given && this.given in FIELD_LOGS ? this.known(this.given as FieldFormat, record) : undefined;
  }

  private knownLine(text: string): LogReading {
    for (const { format, read, mayHideAgent } of LINE_LAYOUTS) {
      const logged = (this.given ?? format) === format ? read(text) : undefined;
      if (!logged) continue;
      this.seen ??= format;
      const click = clickOf(
        mayHideAgent && logged.userAgent === "-" ? { ...logged, userAgent: undefined } : logged,
        this.options,
      );
      return click.kind === "fields" && format === "combined" && !hasAgentInPlace(logged) ? AGENT_MISPLACED : click;
    }
    return UNKNOWN_LAYOUT;
  }

  /** The case of these names has no meaning. */
  private spelledAsWanted(names: string[]): string[] {
    const wanted = [...Object.values({ ...W3C, ...this.options.fields }).flat(), "date", "time"];
    return names.map((name) => wanted.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name);
  }

  private w3cLine(text: string): LogReading {
    const [names, values] = [this.w3cNames, text.split(text.includes("\t") ? "\t" : " ")];
    if (!names) return rejection("invalid-row", "no #Fields line above names the fields");
    if (values.length !== names.length) {
      return rejection("invalid-row", `the line has ${values.length} fields, and #Fields names ${names.length}`);
    }
    const record = Object.fromEntries(names.map((name, at) => [name, values[at]]));
    const isCloudFront = this.given ? this.given === "cloudfront" : text.includes("\t") || "x-edge-location" in record;
    return this.known(isCloudFront ? "cloudfront" : "iis", record);
  }

  private known(format: FieldFormat, record: Fields): LogReading {
    this.seen ??= format;
    const log: FieldLog = FIELD_LOGS[format];
    const { fields, pathRules } = this.options;
    const doubt = pathRules ? undefined : log.needsPathRule?.(record);
    return doubt ?? this.clickIn(record, fields ? { ...log, fields: { ...log.fields, ...fields } } : log);
  }

  private clickIn(record: Fields, { fields, mend, properties }: Omit<FieldLog, "isRequest">): LogReading {
    const logged = requestIn(record, fields);
    const click = clickOf(mend?.(logged, record) ?? logged, this.options, properties);
    return (click.kind === "fields" && logged.userAgent === undefined && agentMissedInRecord(record)) || click;
  }
}
