import { parseJson } from "../events/parse-event.ts";
import { JsonSplitter } from "./json-splitter.ts";
import { filled, type Line, LineSplitter } from "./lines.ts";
import type { Row, RowKind } from "./row.ts";
import { type Splitter, UnreadableRest } from "./splitter.ts";
import { headerIn, SEPARATORS, TableSplitter } from "./table-splitter.ts";

/** A file that has not shown its layout by either of these is read line by line. */
const MAX_HEAD_LINES = 50;
const MAX_HEAD_BYTES = 256 * 1024;

const UTF8_MARK = Buffer.from("\ufeff");
const OPENS_ARRAY = /^\[\s*(?:[{\]]|$)/;

export type Layout = "lines" | "json" | "csv" | "tsv";

export interface LayoutRules extends RowKind {
  /** What a header must have, for the message about a file with none. */
  headerNeeds: string;
  /** Whether a line that is not JSON is a row all the same. */
  isRow?(text: string): boolean;
}

/** Holds the start of a file until that shows how its rows are laid out, and then splits it in that way. */
export class RowSplitter implements Splitter<Row> {
  layout: Layout | undefined;
  private readonly rules: LayoutRules;
  private head: Buffer = Buffer.alloc(0);
  private chosen: Splitter<Row> | undefined;

  constructor(rules: LayoutRules, layout?: Layout) {
    this.rules = rules;
    this.layout = layout;
  }

  get line(): number {
    return this.chosen?.line ?? 1;
  }

  push(chunk: Buffer): Row[] {
    if (this.chosen) return this.chosen.push(chunk);
    this.head = Buffer.concat([this.head, chunk]);
    return this.start(false);
  }

  end(): Row[] {
    return [...(this.chosen ? [] : this.start(true)), ...(this.chosen?.end() ?? [])];
  }

  private start(isWhole: boolean): Row[] {
    const splitter = new LineSplitter(Number.POSITIVE_INFINITY);
    const lines = splitter.push(this.head.subarray(0, MAX_HEAD_BYTES));
    const isFull = isWhole || this.head.length >= MAX_HEAD_BYTES || lines.length >= MAX_HEAD_LINES;
    const unfinished = splitter.end();
    if (isFull) lines.push(...unfinished.splice(0));
    const shown = lines.filter(({ text }) => text?.trim()).slice(0, MAX_HEAD_LINES);
    this.chosen = this.choose(shown, unfinished[0]) ?? (isFull ? this.giveUp(shown) : undefined);
    const hasMark = this.layout === "json" && this.head.subarray(0, UTF8_MARK.length).equals(UTF8_MARK);
    return this.chosen?.push(this.head.subarray(hasMark ? UTF8_MARK.length : 0)) ?? [];
  }

  private choose(lines: Line[], unfinished: Line | undefined): Splitter<Row> | undefined {
    const { layout, rules } = this;
    if (layout === "lines" || layout === "json") return this.laidOutAs(layout);
    for (const [index, line] of lines.entries()) {
      const seen = layout
        ? undefined
        : this.layoutShownBy(line.text?.trim() ?? "", (lines[index + 1] ?? unfinished)?.text);
      if (seen) return this.laidOutAs(seen);
      const header = headerIn(line, rules, layout === "tsv" ? ["\t"] : SEPARATORS);
      if (!header) continue;
      this.layout = header.separator === "\t" ? "tsv" : "csv";
      return new TableSplitter(header, rules);
    }
    return undefined;
  }

  private layoutShownBy(text: string, next = ""): "lines" | "json" | undefined {
    if (text === "{" || (text.startsWith("{") && this.opensWrapper(text))) return "json";
    if (!OPENS_ARRAY.test(text)) return text.startsWith("{") || this.rules.isRow?.(text) ? "lines" : undefined;
    // A whole array with objects below it is only a bad first line.
    return next.startsWith("{") && parseJson(text).kind === "json" ? "lines" : "json";
  }

  private opensWrapper(text: string): boolean {
    const splitter = new JsonSplitter(this.rules);
    splitter.push(Buffer.from(text));
    return splitter.wrappers > 0;
  }

  private giveUp([first]: Line[]): Splitter<Row> {
    const { layout, rules } = this;
    const looksLikeTable = layout !== undefined || (!rules.isRow && first !== undefined);
    if (!first || !looksLikeTable) return this.laidOutAs("lines");
    throw new UnreadableRest(first.number, `no header with ${rules.headerNeeds} in the first ${MAX_HEAD_LINES} lines`);
  }

  private laidOutAs(layout: "lines" | "json"): Splitter<Row> {
    this.layout = layout;
    if (layout === "json") return new JsonSplitter(this.rules);
    const lines = new LineSplitter(this.rules.maxBytes);
    return {
      get line() {
        return lines.line;
      },
      push: (chunk) => filled(lines.push(chunk)),
      end: () => filled(lines.end()),
    };
  }
}
