/** Apache's `%{FORMAT}t`. A time may be spread over several of those, so each of its pieces becomes a variable. */

/** By the letters of `strftime`. */
const SHAPES: Record<string, string> = {
  Y: "\\d{4}",
  y: "\\d\\d",
  m: "\\d\\d",
  b: "[A-Za-z]+",
  d: " ?\\d\\d?",
  a: "[A-Za-z]+",
  H: "\\d\\d",
  I: "\\d\\d",
  p: "[AaPp][Mm]",
  M: "\\d\\d",
  S: "\\d\\d",
  z: "[+-]\\d{4}",
  Z: "[A-Z]+",
  s: "\\d+",
  fraction: "\\d+",
};
const SHORTHANDS: Record<string, string> = {
  T: "%H:%M:%S",
  R: "%H:%M",
  F: "%Y-%m-%d",
  D: "%m/%d/%y",
  B: "%b",
  h: "%b",
  e: "%d",
  A: "%a",
};
const PREFIX = "time_piece_";

export const variable = (name: string): string => `\${${name}}`;
export const shapeOfPiece = (name: string): string | undefined =>
  name.startsWith(PREFIX) ? SHAPES[name.slice(PREFIX.length)] : undefined;

export function fromStrftime(argument: string): string {
  const format = argument.replace(/^(?:begin|end):/, "");
  if (/^[mu]?sec(?:_frac)?$/.test(format)) return variable(PREFIX + (format.endsWith("_frac") ? "fraction" : "s"));
  return format
    .replace(/%(\w)/g, (whole, letter: string) => SHORTHANDS[letter] ?? whole)
    .replace(/%(\w)/g, (_, letter: string) => variable(PREFIX + letter));
}

/** Puts the pieces together again, from the values of these variables. Undefined if they make no whole time. */
export function timeFromPieces(names: string[]): ((values: string[]) => string) | undefined {
  const places = Object.keys(SHAPES).map((letter) => [letter, names.indexOf(PREFIX + letter)] as const);
  const has = (letter: string): boolean => names.includes(PREFIX + letter);
  const hasHour = has("H") || (has("I") && has("p"));
  if (!has("s") && !(hasHour && ["Yy", "mb", "d", "M"].every((letters) => [...letters].some(has)))) return undefined;
  return (values) => {
    const pieces = Object.fromEntries(places.map(([letter, at]) => [letter, values[at]?.trim()]));
    const { s, y, Y = `20${y}`, m, b, d, H, I, p, M, S = "00", fraction = "0", Z = "", z = Z } = pieces;
    const clock = `${H ?? I}:${M}:${S}.${fraction}${H ? "" : p}`;
    return s ?? `${m ? `${Y}-${m}-${d}` : `${d} ${b} ${Y}`} ${clock} ${z}`;
  };
}
