import { BadRequest } from "../../core/errors.ts";
import { MAX_CONTAINERS_PER_REQUEST } from "../../core/limits.ts";

/** Parsing 8 MiB of brackets takes seconds and a gigabyte. So a body is measured and cut up before any of it is parsed. */

const codeOf = (mark: string): number => mark.charCodeAt(0);
const [QUOTE, COMMA] = ['"', ","].map(codeOf);
/** A line break ends a text too, since one bad line of NDJSON must not hide the next. */
const PLAIN_TEXT = /[^"\\\n]*/y;
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = ["[", "]", "{", "}"].map(codeOf);

export interface ItemLimit {
  most: number;
  refusal: BadRequest;
}

export function checkContainers(text: string): void {
  if (text.length > MAX_CONTAINERS_PER_REQUEST) walk(text, () => {});
}

/** The text of each item of an array. Whether each is JSON is left to the parser. */
export function itemsOf(array: string, { most, refusal }: ItemLimit): string[] {
  const items: string[] = [];
  let start = 1;
  let closedAt: number | undefined;
  walk(array, (at) => {
    if (closedAt !== undefined) return;
    if (items.push(array.slice(start, at)) > most) throw refusal;
    start = at + 1;
    if (array[at] !== ",") closedAt = at;
  });
  if (closedAt !== array.length - 1 || !array.endsWith("]")) {
    throw new BadRequest("invalid-json", "The body is not JSON: its array has no end, or something follows that.");
  }
  return items.length === 1 && items[0]?.trim() === "" ? [] : items;
}

/** Tells of each comma of an outermost value, and of its end. */
function walk(text: string, onCut: (at: number) => void): void {
  let [depth, containers] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfText(text, at);
    else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      depth++;
      if (++containers > MAX_CONTAINERS_PER_REQUEST) {
        throw new BadRequest("body-too-complex", `A body has at most ${MAX_CONTAINERS_PER_REQUEST} objects and lists.`);
      }
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT ? --depth === 0 : code === COMMA && depth === 1) onCut(at);
  }
}

function endOfText(text: string, opening: number): number {
  for (let at = opening + 1; at < text.length; at += text[at + 1] === "\n" ? 1 : 2) {
    PLAIN_TEXT.lastIndex = at;
    PLAIN_TEXT.test(text);
    at = PLAIN_TEXT.lastIndex;
    if (text[at] !== "\\") return at;
  }
  return text.length;
}
