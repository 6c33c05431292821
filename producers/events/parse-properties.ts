import { MAX_PROPERTIES, type Properties, propertyProblem, TOO_MANY_PROPERTIES } from "../../schemas/properties.ts";
import { quoted } from "../../schemas/text.ts";

/** Those that can be kept, and the first reason why one cannot. A number or a flag is kept as its text. */
export function parseProperties(given: object): { properties: Properties | null; problem: string | undefined } {
  const kept: [string, string][] = [];
  let first: string | undefined;
  for (const [name, value] of Object.entries(given)) {
    if (value === null || value === undefined || value === "") continue;
    const text = textOf(value);
    const problem =
      text === undefined ? `have a value of ${quoted(name)} that is not text` : propertyProblem(name, text);
    if (problem === undefined && kept.length < MAX_PROPERTIES) kept.push([name, text as string]);
    else first ??= problem ?? TOO_MANY_PROPERTIES;
  }
  return { properties: kept.length > 0 ? Object.fromEntries(kept) : null, problem: first };
}

function textOf(value: unknown): string | undefined {
  // JSON has already rounded a longer number.
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : undefined;
  return typeof value === "string" || typeof value === "boolean" ? String(value) : undefined;
}
