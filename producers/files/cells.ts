/** A count has no fraction, so `1.234` and `1,234` are both over a thousand. */
const GROUPED = /^(\d{1,3}(?:([,. '’])\d{2,3})*([,. '’])\d{3})(?:(?!\3)[.,]0+)?$/;
const PLAIN = /^\+?\d+(?:[.,]\d+)?(?:e\+?\d+)?$/i;

/** A whole number as any country writes it, or nothing. */
export function countIn(value: unknown): number | undefined {
  const text = String(value).normalize("NFKC").trim();
  const digits = typeof value === "string" ? GROUPED.exec(text)?.[1]?.replace(/\D/g, "") : undefined;
  const count = digits !== undefined || PLAIN.test(text) ? Number(digits ?? text.replace(",", ".")) : Number.NaN;
  return Number.isSafeInteger(count) ? count : undefined;
}

/** A JSON list, the text of one, or names with `|` between them. Anything else is given back as it is. */
export function listIn(value: unknown): unknown {
  if (typeof value !== "string") return value;
  try {
    if (value.trimStart().startsWith("[")) return JSON.parse(value);
  } catch {
    // A name may start with a bracket.
  }
  return value.split("|").flatMap((name) => name.trim() || []);
}

/** A JSON value, or the text of one. An empty cell is none, and any other text is given back as it is. */
export function jsonIn(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value || "null") : value;
  } catch {
    return value;
  }
}

/** Anything but a spelling of yes or no is given back as it is. */
export function flagIn(value: unknown): unknown {
  const text = String(value).trim();
  return /^(?:t|true|y|yes|1)$/i.test(text) ? true : /^(?:f|false|n|no|0)$/i.test(text) ? false : value;
}
