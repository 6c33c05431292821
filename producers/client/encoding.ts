import { invalidArgument } from "./api-error.ts";

type Scalar = string | number | Date;
export type Query = Record<string, Scalar | readonly Scalar[] | null | undefined>;

const utf8 = new TextEncoder();

export const byteLength = (text: string): number => utf8.encode(text).length;

/** A path in which each value is one segment, whatever it holds. */
export function path(fixed: TemplateStringsArray, ...names: string[]): string {
  return String.raw({ raw: fixed }, ...names.map(segment));
}

function segment(name: string): string {
  const text = escaped(name, "A name");
  if (!/^\.{0,2}$/.test(text)) return text;
  // Escaped or not, `fetch` resolves these against the path, and the call would reach another route.
  throw invalidArgument(`The name "${text}" cannot be part of a URL's path.`);
}

export function queryText(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${escaped(name, "A name")}=${escaped(value, name)}`),
  );
  return pairs.length === 0 ? "" : `?${pairs.join("&")}`;
}

/** Not through `URLSearchParams`, which would turn broken Unicode into another name. */
function escaped(value: Scalar, what: string): string {
  const text = value instanceof Date ? value.toJSON() : value;
  if (typeof text !== "string" && !Number.isFinite(text)) throw invalidArgument(`${what} cannot be ${value}.`);
  try {
    return encodeURIComponent(text);
  } catch {
    throw invalidArgument(`${what} has broken Unicode.`);
  }
}

export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value, refuseFalseNull);
  } catch (error) {
    throw invalidArgument(`This cannot be sent as JSON: ${(error as Error).message}`);
  }
}

/** JSON writes an invalid date or number as null, which the server reads as "now" or "never". */
function refuseFalseNull(this: Record<string, unknown>, field: string, value: unknown): unknown {
  const given = this[field];
  if ((given instanceof Date || typeof given === "number") && !Number.isFinite(Number(given))) {
    throw new Error(`${field} is ${given}`);
  }
  return value;
}
