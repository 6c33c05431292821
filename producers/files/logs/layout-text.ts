import { fromStrftime, variable } from "./time-pieces.ts";

/** Brings a layout, however it was copied from a server's configuration, into nginx's notation. */

export const headerVariable = (header: string): string => `http_${header.toLowerCase().replaceAll("-", "_")}`;

const DIRECTIVES: Record<string, string> = {
  h: "remote_addr",
  a: "remote_addr",
  u: "remote_user",
  r: "request",
  m: "request_method",
  U: "uri",
  q: "args",
};
const DIRECTIVE = /%([!\d,<>]*)(?:\{([^}]*)\})?([<>]?)(\^..|[a-zA-Z%])/g;
/** A quoted string, a comment or a bare word. */
const WORD = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|#[^\n]*|[^\s;]+/gs;
const isString = (word: string): boolean => /^(["']).*\1$/s.test(word);

export function inNginxNotation(given: string): string {
  const text = unwrapped(given.trim())
    .replaceAll("\\t", "\t")
    .replace(/\\(["'])/g, "$1");
  return /\$[\w{]/.test(text) ? text : fromApache(text);
}

function unwrapped(text: string): string {
  const words = (text.match(WORD) ?? []).filter((word) => !word.startsWith("#"));
  const [first = ""] = words;
  const joined = (some: string[]): string => some.flatMap((word) => (isString(word) ? word.slice(1, -1) : [])).join("");
  if (first === "log_format" || first === "LogFormat") return joined(words);
  if (first === "CustomLog") return joined(words.slice(2, 3));
  // Several strings in double quotes are a layout whose every field is quoted.
  return words.every(isString) && (words.length === 1 || first.startsWith("'")) ? joined(words) : text;
}

function fromApache(text: string): string {
  return text.replace(DIRECTIVE, (_, before: string, argument: string | undefined, after: string, letter: string) => {
    if (letter === "%") return letter;
    if (letter === "t") return argument === undefined ? "[$time_local]" : fromStrftime(argument);
    if (letter === "s") return variable(`${before}${after}`.includes(">") ? "status" : "first_status");
    const name = letter === "i" ? headerVariable(argument ?? "") : DIRECTIVES[letter];
    return variable(name?.replace(/\W/g, "_") ?? "other");
  });
}
