import { BadRequest } from "../../core/errors.ts";
import { MAX_EVENT_BYTES, MAX_EVENTS_PER_REQUEST, MAX_JSON_VALUE_BYTES } from "../../core/limits.ts";
import { isTooDeep, parseJson, type Rejection, TOO_LARGE } from "../../producers/events/parse-event.ts";
import { checkContainers, itemsOf } from "../http/json-outline.ts";

export type BodyItem = { kind: "json"; value: unknown } | Rejection;

const LIMIT = {
  most: MAX_EVENTS_PER_REQUEST,
  refusal: new BadRequest("too-many-events", `A request holds at most ${MAX_EVENTS_PER_REQUEST} events.`),
};

/**
 * One event, an array, or NDJSON. The content says which, since clients often send the wrong content type. Each item is
 * parsed when it is asked for.
 */
export function* splitBody(body: string): Iterable<BodyItem> {
  const text = body.trim();
  if (text === "") throw new BadRequest("empty-body", "The body must be an event, an array of events, or NDJSON.");
  if (text.startsWith("[")) {
    for (const [index, each] of itemsOf(text, LIMIT).entries()) {
      const item = itemOf(each);
      if (item.kind === "json" || item === TOO_LARGE) yield item;
      else throw new BadRequest(item.code, `The body is ${item.message}, in item ${index}.`);
    }
    return;
  }
  checkContainers(text);
  const whole = text.length <= MAX_JSON_VALUE_BYTES ? parseJson(text) : undefined;
  if (whole?.kind === "json") return yield sized(whole, text);
  const lines: string[] = [];
  for (const [line] of text.matchAll(/\S[^\r\n]*/g)) if (lines.push(line) > LIMIT.most) throw LIMIT.refusal;
  for (const line of lines) yield Buffer.byteLength(line) > MAX_EVENT_BYTES ? TOO_LARGE : parseJson(line);
}

const itemOf = (text: string): BodyItem =>
  text.length > MAX_JSON_VALUE_BYTES ? TOO_LARGE : sized(parseJson(text), text);

/** Spacing does not count. A value that nests too deeply to be measured is rejected for that instead. */
function sized(item: BodyItem, text: string): BodyItem {
  if (item.kind === "rejected" || Buffer.byteLength(text) <= MAX_EVENT_BYTES || isTooDeep(item.value)) return item;
  return Buffer.byteLength(JSON.stringify(item.value)) > MAX_EVENT_BYTES ? TOO_LARGE : item;
}
