import { rejection } from "../events/parse-event.ts";
import type { Row, RowKind } from "./row.ts";
import { Pieces, type Splitter, UnreadableRest } from "./splitter.ts";

const byteOf = (mark: string): number => mark.charCodeAt(0);
const QUOTE = byteOf('"');
const BACKSLASH = byteOf("\\");
const COMMA = byteOf(",");
const COLON = byteOf(":");
const SPACE = byteOf(" ");
const LF = byteOf("\n");
const CR = byteOf("\r");
const OPEN_OBJECT = byteOf("{");
const CLOSE_OBJECT = byteOf("}");
const OPEN_LIST = byteOf("[");
const CLOSE_LIST = byteOf("]");

/** What a wrapper has before its list. */
const MAX_WRAPPER_BYTES = 4096;
const SPACE_OUTSIDE_TEXT = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;
const CUT_SHORT = rejection("unreadable-file", "the JSON array has no end, so the file was cut short");

/**
 * Finds where each element of a JSON array, or each of a series of objects, begins and ends, and leaves the parsing to
 * `JSON.parse`. A streaming parser could neither go on after a bad element nor put a limit on a long one.
 */
export class JsonSplitter implements Splitter<Row> {
  line = 1;
  /** How many objects lie around the list. */
  wrappers = 0;
  private readonly wraps: RowKind["wraps"];
  private readonly pieces: Pieces;
  private list: "none" | "bare" | "wrapped" = "none";
  /** What is being read. The `rest` is that of a wrapper, after its list. */
  private element: "none" | "row" | "rest" = "none";
  private firstLine = 1;
  private objects = 0;
  private lists = 0;
  private inText = false;
  private isEscaped = false;
  private hasSpace = false;
  private lastByte = 0;
  private lastMark = 0;

  constructor({ maxBytes, wraps }: RowKind) {
    this.wraps = wraps;
    this.pieces = new Pieces(maxBytes, (bytes) => {
      return new UnreadableRest(this.firstLine, `no end of the JSON value in ${bytes} bytes`);
    });
  }

  push(bytes: Buffer): Row[] {
    const rows: Row[] = [];
    let start = 0;
    for (let at = 0; at < bytes.length; at++) {
      if (this.inText && !this.isEscaped) at = endOfPlainText(bytes, at);
      const byte = bytes[at] as number;
      const endsLine = byte === LF || byte === CR;
      if (endsLine && !(byte === LF && (bytes[at - 1] ?? this.lastByte) === CR)) this.line++;
      // No text holds a line break, so one that lacks its closing quote ends there.
      if (this.inText && !endsLine) {
        this.inText = this.isEscaped || byte !== QUOTE;
        this.isEscaped = !this.isEscaped && byte === BACKSLASH;
        continue;
      }
      this.inText = this.isEscaped = false;
      if (this.element !== "none" && this.endsBefore(byte, endsLine)) this.finish(bytes, start, at, rows);
      if (this.element === "none") {
        start = at;
        if (!this.begins(byte)) continue;
      }
      if (byte === OPEN_LIST && this.opensWrappedList(bytes, start, at)) continue;
      if (this.endsWith(byte)) this.finish(bytes, start, at + 1, rows);
    }
    if (this.element !== "none") this.pieces.keep(bytes.subarray(start));
    this.lastByte = bytes.at(-1) ?? this.lastByte;
    return rows;
  }

  end(): Row[] {
    const rows: Row[] = [];
    if (this.element === "row") this.finish(Buffer.alloc(0), 0, 0, rows);
    else if (this.list !== "none") rows.push({ number: this.line, text: "", broken: CUT_SHORT });
    return rows;
  }

  /** Takes a byte between elements, and says whether it is the first of one. */
  private begins(byte: number): boolean {
    if (byte <= SPACE || byte === COMMA) return false;
    if (byte === OPEN_LIST && this.list === "none") {
      this.list = "bare";
      return false;
    }
    this.firstLine = this.line;
    if (byte !== CLOSE_LIST || this.list === "none") {
      this.element = "row";
      return true;
    }
    if (this.list === "wrapped") [this.element, this.objects] = ["rest", this.wrappers];
    this.list = "none";
    return false;
  }

  /** An object where JSON allows none is the next element, and the one before it lacks its end. */
  private endsBefore(byte: number, endsLine: boolean): boolean {
    if (this.lists > 0) return false;
    if (this.objects > 0) return byte === OPEN_OBJECT && this.lastMark !== COLON;
    return endsLine || byte === OPEN_OBJECT || (this.list !== "none" && (byte === COMMA || byte === CLOSE_LIST));
  }

  /** Takes a byte of an element, and says whether it is the last. */
  private endsWith(byte: number): boolean {
    if (byte <= SPACE) {
      this.hasSpace = true;
      return false;
    }
    this.lastMark = byte;
    if (byte === QUOTE) this.inText = true;
    else if (byte === OPEN_OBJECT) this.objects++;
    else if (byte === OPEN_LIST) this.lists++;
    else if (byte === CLOSE_OBJECT && this.objects > 0) return --this.objects === 0;
    else if (byte === CLOSE_LIST && this.lists > 0) this.lists--;
    return false;
  }

  private opensWrappedList(bytes: Buffer, start: number, at: number): boolean {
    if (this.list !== "none" || this.lists > 0 || this.pieces.size + at - start > MAX_WRAPPER_BYTES) return false;
    if (!this.wraps(this.pieces.peek(bytes, start, at) ?? "", this.objects)) return false;
    this.wrappers = this.objects;
    this.finish(bytes, start, at, []);
    this.list = "wrapped";
    return true;
  }

  private finish(bytes: Buffer, start: number, end: number, rows: Row[]): void {
    const text = this.pieces.finish(bytes, start, end)?.trim();
    const identity = this.hasSpace ? text?.replace(SPACE_OUTSIDE_TEXT, "$1") : text;
    if (this.element === "row" && text !== "") rows.push({ number: this.firstLine, text, identity });
    this.element = "none";
    this.objects = this.lists = 0;
    this.hasSpace = false;
  }
}

/** Most of a file is text, which needs no more than this loop. It stops at the last byte at the latest. */
function endOfPlainText(bytes: Buffer, from: number): number {
  let at = from;
  for (const last = bytes.length - 1; at < last; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE || byte === BACKSLASH || byte < SPACE) break;
  }
  return at;
}
