import { PROPERTY_LEAD } from "../../core/analytics/terms.ts";
import { MAX_EVENT_BYTES } from "../../core/limits.ts";
import { isFields, parseJson, type Rejection } from "../events/parse-event.ts";
import { flagIn } from "./cells.ts";
import { fieldsByName, isEnvelope, type RowKind } from "./row.ts";
import { roundedAway } from "./written-times.ts";

const SPELLINGS = {
  type: ["type", "eventtype", "event"],
  subject: ["subject"],
  id: ["id", "eventid"],
  time: ["time", "timestamp", "datetime", "eventtime", "createdat", "timeutc"],
  date: ["date"],
  commentId: ["commentid"],
  referrer: ["referrer", "referer"],
  userAgent: ["useragent"],
  potentialBot: ["potentialbot"],
  visitedUrl: ["visitedurl"],
};
const IDENTIFIERS = ["id", "actor", "commentId", "author"];
/** How a spreadsheet saves a long number. Two ids may have become one. */
const ROUNDED = /^\d[.,]\d+E\+\d\d$/;

export const EVENT_ROWS: RowKind = {
  maxBytes: MAX_EVENT_BYTES,
  wraps: (start, depth) => isEnvelope("visits", start, depth),
  fieldsOf(header) {
    const known = fieldsByName(SPELLINGS, header);
    // A post may have an id in place of a subject.
    const hasEvents = known.includes("type") && (known.includes("subject") || known.includes("id"));
    if (!hasEvents && !(known.includes("potentialBot") && known.includes("date"))) return undefined;
    const fields = header.map((name, column) => known[column] ?? propertyColumn(name) ?? camelCase(name));
    return fields.map((field, column) => (known[column] || fields.indexOf(field) === column ? field : undefined));
  },
};

/** `p.plan`, `properties.plan` as pandas flattens it, or a UTM value. */
function propertyColumn(header: string): string | undefined {
  const [, own, utm] = /^(?:(?:p|properties)\.(.+)|(utm[_ ](?:source|medium|campaign)))$/i.exec(header.trim()) ?? [];
  const name = own ?? utm?.toLowerCase().replace(" ", "_");
  return name && PROPERTY_LEAD + name;
}

function camelCase(name: string): string {
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").match(/[\p{L}\p{N}]+/gu) ?? [];
  return words
    .map((word, at) => (at ? word[0]?.toUpperCase() + word.slice(1).toLowerCase() : word.toLowerCase()))
    .join("");
}

/** A table's row as the fields of an event. */
export function fromCells(
  cells: Record<string, string>,
): { kind: "fields"; fields: Record<string, unknown> } | Rejection {
  const fields: Record<string, string | undefined> = {};
  const named: [string, unknown][] = [];
  for (const field in cells) {
    const text = field === "body" ? cells[field] : cells[field]?.trim();
    if (field.startsWith(PROPERTY_LEAD)) named.push([field.slice(PROPERTY_LEAD.length), text]);
    else fields[field] = text;
  }
  if (named.length > 0) fields.properties = withProperties(fields.properties, named);
  const rounded = IDENTIFIERS.find((field) => ROUNDED.test(fields[field] ?? ""));
  if (rounded) return roundedAway(rounded, fields[rounded] as string);
  const { date, time = "" } = fields;
  if (date) fields.date = undefined;
  if (date && (time === "" || /^\d\d?:\d\d/.test(time))) fields.time = `${date} ${time}`.trim();
  return { kind: "fields", fields: fields.bot ? { ...fields, bot: flagIn(fields.bot) } : fields };
}

/** A cell that is no JSON object is left for the parser to warn of. */
function withProperties(cell = "{}", more: [string, unknown][]): string {
  const json = parseJson(cell);
  const given = json.kind === "json" ? json.value : undefined;
  return isFields(given) ? JSON.stringify({ ...given, ...Object.fromEntries(more) }) : cell;
}
