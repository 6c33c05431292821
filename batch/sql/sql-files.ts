import { readFileSync } from "node:fs";
import { memoize } from "../../core/collections.ts";
import { BOARD_SIZE } from "../../core/counts/boards.ts";
import { REGISTERS, VISITOR_PATTERN } from "../../core/counts/visitors.ts";
import { CLAIM_LEEWAY_MS, DUPLICATE_WINDOW_MS, MAX_VALUES_PER_DAY } from "../../core/limits.ts";
import { DIMENSIONS } from "../../schemas/activity.ts";
import { BUCKET_MS } from "../../schemas/counts/rows.ts";
import { IS_CLAIM, IS_COUNTED_KIND, IS_KNOWN_BY_ID, IS_TALLY, IS_WORD } from "../archive/archive-rows.ts";
import type { Dialect } from "./dialects.ts";
import { portableText } from "./sql-text.ts";

type Bindings = Record<string, string | number | boolean>;

/** What every file may name. */
const CONSTANTS: Bindings = {
  BOARD_SIZE,
  BUCKET_MS,
  CLAIM_LEEWAY_MS,
  DIMENSIONS: DIMENSIONS.join(", "),
  DUPLICATE_WINDOW_MS,
  IS_CLAIM,
  IS_COUNTED_KIND,
  IS_KNOWN_BY_ID,
  IS_TALLY,
  IS_WORD,
  MAX_EXACT: Number.MAX_SAFE_INTEGER,
  MAX_VALUES_PER_DAY,
  REGISTERS,
  VISITOR_PATTERN: portableText(VISITOR_PATTERN.source),
};

const textOf = memoize((name: string) =>
  readFileSync(new URL(`${name}.sql`, import.meta.url), "utf8")
    .replace(/^\s*--.*$/gm, "")
    .replace(/\s+/g, " ")
    .trim(),
);

/** A file of this folder, on one line and in brackets, with its macros expanded and each `{name}` filled in. */
export function sqlFile(dialect: Dialect, name: string, bindings: Bindings = {}): string {
  const macro = (_: string, called: keyof Dialect, list: string): string =>
    dialect[called](...(list.split(", ") as [string, string]));
  const binding = (_: string, key: string): string => {
    const value = bindings[key] ?? CONSTANTS[key];
    if (value === undefined) throw new Error(`${name}.sql needs ${key}.`);
    return String(value);
  };
  return `(${textOf(name)
    .replace(/\$(\w+)\(([^()]*)\)/g, macro)
    .replace(/\{(\w+)\}/g, binding)})`;
}
