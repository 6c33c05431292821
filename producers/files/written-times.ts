import { DAY_MS } from "../../core/limits.ts";
import { parseTime } from "../../core/parse-time.ts";
import { quoted } from "../../schemas/text.ts";
import { type Rejection, rejection } from "../events/parse-event.ts";

export const DATE_ORDERS = ["dmy", "mdy"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];
export const AMBIGUOUS_DATE = "ambiguous-date";

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const YEAR = "(?<year>\\d{4}|\\d\\d)";
const DAY = "(?<day>\\d\\d?)(?:st|nd|rd|th)?";
const NAME = `(?<name>${MONTHS.join("|")})[a-z]*\\.?`;
const CLOCK =
  "(?:(?:[t:_]|,? (?:at )?)(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d(?:[.,]\\d+)?))? ?(?:(?<half>[ap])\\.?m\\.?)?" +
  " ?(?<utc>z|utc|gmt)?(?<offset>[+-]\\d\\d(?::?\\d\\d)?)?(?: \\([^)]*\\))?)?";
const SPELLINGS = [
  `${DAY}[-/. ]+${NAME}[-/, ]+${YEAR}`,
  "(?<year>\\d{4})[-/.年] ?(?<month>\\d\\d?)[-/.月] ?(?<day>\\d\\d?)日?",
  // Wherever dates have dots, the day comes first.
  `(?<day>\\d\\d?)\\. ?(?<month>\\d\\d?)\\. ?${YEAR}`,
  `(?<first>\\d\\d?)[-/](?<other>\\d\\d?)[-/]${YEAR}`,
  `${NAME} ${DAY},? ${YEAR}`,
  "(?<year>\\d{4})(?<month>\\d\\d)(?<day>\\d\\d)",
].map((date) => new RegExp(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?${date}${CLOCK}$`));

/** A spreadsheet's own number for a date: days since this one, from 1927 to 2173 with five digits. */
const SERIAL = /^\d{5}(?:[.,]\d+)?$/;
const SERIAL_ZERO = Date.UTC(1899, 11, 30);
const NUMBER = /^\d{9,}(?:[.,]\d+)?$|^\d[.,]\d+e\+?\d\d?$/;
/** Fewer digits than a second needs. */
const ROUNDED = /^\d[.,]\d{1,8}e/;
/** As milliseconds, this is beyond the year 5000. */
const FIRST_EPOCH_MICROS = 1e14;

type Parts = Record<string, string | undefined>;

/** Reads the times of one file, however people and programs spell them, and learns the order of its days and months. */
export class WrittenTimes {
  order: DateOrder | undefined;
  private readonly timeZone: string;

  constructor(timeZone: string, order: DateOrder | undefined) {
    this.timeZone = timeZone;
    this.order = order;
  }

  /** Milliseconds since 1970, a rejection where reading it would be a guess, or undefined if it is no time at all. */
  read(value: unknown): number | Rejection | undefined {
    if (typeof value === "number") return fromEpoch(value);
    if (typeof value !== "string") return undefined;
    return parseTime(value, this.timeZone) ?? this.respelled(value);
  }

  private respelled(value: string): number | Rejection | undefined {
    const text = value.normalize("NFKC").trim().toLowerCase().replace(/\s+/g, " ");
    if (ROUNDED.test(text)) return roundedAway("the time", value);
    if (NUMBER.test(text)) return fromEpoch(Number(text.replace(",", ".")));
    if (SERIAL.test(text)) return parseTime(fromSerial(Number(text.replace(",", "."))), this.timeZone);
    for (const spelling of SPELLINGS) {
      const parts = spelling.exec(text)?.groups;
      if (!parts) continue;
      const date = parts.first === undefined ? parts : this.ordered(parts, value);
      return date.kind === "rejected" ? (date as Rejection) : parseTime(isoText(date as Parts), this.timeZone);
    }
    return undefined;
  }

  private ordered(parts: Parts, value: string): Parts | Rejection {
    const [first, other] = [Number(parts.first), Number(parts.other)];
    const shown = first > 12 === other > 12 ? undefined : first > 12 ? "dmy" : "mdy";
    this.order ??= shown;
    if (shown && shown !== this.order) {
      const message = `the date ${quoted(value)} is not in the order ${this.order}, which --date-order or another row gave`;
      return rejection("invalid-field", message);
    }
    if (!this.order && first !== other && first <= 12) {
      const message = `the date ${quoted(value)} may have its day or its month first; give --date-order dmy or mdy`;
      return rejection(AMBIGUOUS_DATE, message);
    }
    const [day, month] = this.order === "dmy" ? [parts.first, parts.other] : [parts.other, parts.first];
    return { ...parts, day, month };
  }
}

export function roundedAway(what: string, value: string): Rejection {
  return rejection("invalid-field", `${what} ${quoted(value)} was rounded by a spreadsheet; save its column as text`);
}

/** In seconds, or in thousandths, millionths or billionths of one. */
function fromEpoch(value: number): number | undefined {
  return value >= FIRST_EPOCH_MICROS && Number.isFinite(value) ? fromEpoch(value / 1000) : parseTime(value);
}

/** To the second, since a fraction of a day is seldom written exactly. */
function fromSerial(days: number): string {
  return new Date(SERIAL_ZERO + Math.round((days * DAY_MS) / 1000) * 1000).toISOString().slice(0, -1);
}

function isoText({ year = "", month, name, day, hour, minute, second = "00", half, utc, offset }: Parts): string {
  const two = (number: unknown): string => String(number ?? 0).padStart(2, "0");
  const century = year.length === 4 ? "" : year < "70" ? "20" : "19";
  const date = `${century}${year}-${two(name ? MONTHS.indexOf(name) + 1 : month)}-${two(day)}`;
  const hours = half ? (Number(hour) % 12) + (half === "p" ? 12 : 0) : hour;
  const zone = offset ? `${offset.slice(0, 3)}:${offset.slice(3).replace(":", "") || "00"}` : utc ? "Z" : "";
  return `${date}T${two(hours)}:${two(minute)}:${second.replace(",", ".")}${zone}`;
}
