import { subjectProblem } from "../../schemas/text.ts";

export const DEFAULT_PATH_RULE = "/{key}/*=link:{key}";

const PLACE = /\{(\w+)\}/g;
/** Stands for the rest of the path, slashes and all. */
const REST = /\{(\w+)\+\}$/;
const PATH_OF_TARGET = /^(?:https?:\/\/[^/?#]*)?([^?#]*)/i;

/** The subject of a path, or undefined if the rule is not about it. */
export type PathRule = (path: string) => string | undefined;

/** `PATTERN=SUBJECT`. Gives the end of a sentence that starts with "It" if the text is no such rule. */
export function parsePathRule(text: string): PathRule | string {
  const [, given, subject] = /^(\/[^=]*)=(.*)$/.exec(text) ?? [];
  if (given === undefined || subject === undefined) return "must be PATTERN=SUBJECT, like /p/{id}=post:{id}";
  const pattern = given.replace(REST, "{$1}");
  const names = [...pattern.matchAll(PLACE)].map(([, name]) => name);
  const stray = [...subject.matchAll(PLACE)].find(([, name]) => !names.includes(name));
  if (stray) return `has ${stray[0]} in its subject, but not in its pattern`;
  const problem = subjectProblem(subject);
  if (problem) return `has a subject that ${problem}`;
  const segments = pattern.replace(/\/\*?$/, "");
  if (segments.includes("*")) return "may have * only as its pattern's last segment";
  if (segments.split("/").some((segment) => segment.split(PLACE).length > 3)) return "may have one {name} a segment";

  const exact = segments
    .replace(/[.+?^$()|[\]\\]|\{(?!\w+\})/g, "\\$&")
    .replace(PLACE, (place, _, at, all) =>
      pattern !== given && at + place.length === all.length ? "(.*[^/])" : "([^/]+)",
    );
  const matcher = new RegExp(`^${exact}${pattern.endsWith("/*") ? "(?:/|$)" : "/?$"}`);
  return (path) => {
    const found = matcher.exec(path);
    return found ? subject.replace(PLACE, (_, name) => unescaped(found[names.indexOf(name) + 1] ?? "")) : undefined;
  };
}

export const pathOf = (target: string): string => PATH_OF_TARGET.exec(target)?.[1] ?? "";

/** By the first rule that matches. The query plays no part. */
export function subjectOfTarget(target: string, rules: PathRule[]): string | undefined {
  const path = pathOf(target);
  for (const rule of rules) {
    const subject = rule(path);
    if (subject !== undefined) return subject;
  }
  return undefined;
}

/** Without its percent escapes, or as it is if they are broken. */
export function unescaped(text: string): string {
  try {
    return text.includes("%") ? decodeURIComponent(text) : text;
  } catch {
    return text;
  }
}
