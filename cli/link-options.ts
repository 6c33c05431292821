import { text as readText } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "commander";
import { MAX_VISITS } from "../core/limits.ts";
import { byField } from "../serving/links/link-fields.ts";
import { wholeNumber } from "./option-parsers.ts";

/** A link's settings as options. Each has the name of its field, and empty text takes the setting away. */

const names = (text: string): string[] => text.split(",").flatMap((name) => name.trim() || []);
const orEmpty =
  <T>(parse: (text: string) => T) =>
  (text: string): T | "" =>
    text === "" ? "" : parse(text);

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidArgumentError("It must be JSON.");
  }
}

export function withLinkSettings(command: Command): Command {
  return command
    .option("--title <text>")
    .option("--tags <tags>", "with commas between them", orEmpty(names))
    .option("--starts-at <time>", "such as 2030-03-01T12:00:00Z")
    .option("--expires-at <time>", "empty for never")
    .option("--max-visits <number>", "let only so many people through", orEmpty(wholeNumber(1, MAX_VISITS)))
    .option("--fallback-url <url>", "where visitors go once it has expired or is used up")
    .option("--password <password>", "- reads it from standard input, which keeps it out of the shell's history")
    .option("--viewers <users>", "make it private, for these users, with commas between them", orEmpty(names))
    .option("--rules <json>", 'such as [{"when":{"country":["DE"]},"url":"https://example.de/"}]', orEmpty(json))
    .option("--split <json>", 'such as [{"url":"https://example.com/a","weight":50},…]', orEmpty(json))
    .option("--forward-query", "add the visitor's query to the target")
    .option("--no-forward-query");
}

/** As the API takes them. */
export async function linkSettingsIn(flags: Record<string, unknown>): Promise<Record<string, unknown>> {
  const given = Object.entries(byField((_, name) => flags[name])).filter(([, value]) => value !== undefined);
  const settings = Object.fromEntries(given.map(([name, value]) => [name, value === "" ? null : value]));
  // Nothing on standard input is refused, and does not leave the link open.
  if (flags.password === "-") settings.password = (await readText(process.stdin)).replace(/\r?\n$/, "");
  return settings;
}
