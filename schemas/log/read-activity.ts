import { ACTIVITY_FIELDS, type Activity, activityField } from "../activity.ts";
import { compileBuilder } from "../fields.ts";

/**
 * A short cut through our own schemas for well-formed records. The Avro library makes a new string for each field,
 * which costs more than counting the event; here a value that was seen lately is the same string again.
 */

const RECENT_SLOTS = 2 ** 16;
const MAX_RECENT_BYTES = 64;
/** The largest number of this many bytes is exact in JavaScript. */
const MAX_LONG_BYTES = 7;
const [NULL_BRANCH, VALUE_BRANCH] = [0, 2];

/** Texts with a character for each of their bytes, by a hash of those. A newcomer takes the slot over. */
const recent: string[] = Array(RECENT_SLOTS).fill("");

class Body {
  /** Beyond the end once anything was amiss. */
  private at: number;
  private readonly bytes: Buffer;

  constructor(bytes: Buffer, start: number) {
    this.bytes = bytes;
    this.at = start;
  }

  get isSound(): boolean {
    return this.at <= this.bytes.length;
  }

  byte(): number {
    return this.bytes[this.at++] ?? 0;
  }

  long(): number {
    let byte = this.byte();
    if (byte < 0x80) return (byte >> 1) ^ -(byte & 1);
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let length = 1, weight = 0x40; byte >= 0x80; length++, weight *= 0x80) {
      if (length === MAX_LONG_BYTES) return this.giveUp();
      byte = this.byte();
      magnitude += (byte & 0x7f) * weight;
    }
    return isNegative ? -magnitude - 1 : magnitude;
  }

  /** Whether an optional value follows. */
  has(): boolean {
    const branch = this.byte();
    if (branch !== NULL_BRANCH && branch !== VALUE_BRANCH) this.giveUp();
    return branch === VALUE_BRANCH;
  }

  /** For a field whose values rarely come twice. */
  text(): string {
    const length = this.length();
    return this.bytes.toString("utf8", this.at - length, this.at);
  }

  commonText(): string {
    const length = this.length();
    const { bytes, at: end } = this;
    const start = end - length;
    if (length > MAX_RECENT_BYTES) return bytes.toString("utf8", start, end);
    let hash = 0;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
    const slot = (hash ^ (hash >>> 16)) & (RECENT_SLOTS - 1);
    const known = recent[slot] as string;
    let same = 0;
    if (known.length === length) while (same < length && known.charCodeAt(same) === bytes[start + same]) same++;
    if (same === length && known.length === length) return known;
    const text = bytes.toString("utf8", start, end);
    if (text.length === length) recent[slot] = text;
    return text;
  }

  /** One block, as writers make of a small map. */
  map(): Record<string, string> {
    const map: Record<string, string> = {};
    const count = this.long();
    if (count < 0) this.giveUp();
    for (let read = 0; read < count && this.isSound; read++) map[this.commonText()] = this.commonText();
    if (count > 0 && this.byte() !== 0) this.giveUp();
    return map;
  }

  /** Moves past a text, and gives its length in bytes. */
  private length(): number {
    const length = this.long();
    if (length < 0 || this.at + length > this.bytes.length) return this.giveUp();
    this.at += length;
    return length;
  }

  private giveUp(): number {
    this.at = this.bytes.length + 1;
    return 0;
  }
}

/** Undefined for bytes that are in any way unusual. The library then reads them, or says what is wrong. */
export type ActivityReader = (bytes: Buffer, start: number) => Activity | undefined;

/** Each of our schemas has the fields of the one before, and then its own. So their number tells it. */
export function activityReader(fieldCount: number): ActivityReader {
  const names = Object.keys(ACTIVITY_FIELDS);
  const readFields = compileBuilder<Body, Activity>(names, (name) => {
    const { type, unset, isCommon } = activityField(name);
    if (names.indexOf(name) >= fieldCount) return String(unset);
    const text = isCommon ? "input.commonText()" : "input.text()";
    const long = "input.long()";
    const value = { text, number: long, time: long, flag: "input.byte() !== 0", map: "input.map()" }[type];
    return unset === null ? `input.has() ? ${value} : null` : value;
  });
  return (bytes, start) => {
    const body = new Body(bytes, start);
    const record = readFields(body);
    return body.isSound ? record : undefined;
  };
}
