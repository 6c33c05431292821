import { BadRequest } from "../../core/errors.ts";
import { MAX_EVENT_BYTES, MAX_EVENTS_PER_REQUEST } from "../../core/limits.ts";
import { isTooDeep, parseJson, type Rejection, TOO_LARGE } from "../../producers/parse-event.ts";

export type BodyItem = { kind: "json"; value: unknown } | Rejection;

/** One event, an array, or NDJSON. The content says which, since clients often send the wrong content type. */
export function splitBody(body: string): BodyItem[] {
  const text = body.trim();
  if (text === "") throw new BadRequest("empty-body", "The body must be an event, an array of events, or NDJSON.");
  const whole = parseJson(text);
  if (whole.kind === "json") {
    const values: unknown[] = Array.isArray(whole.value) ? whole.value : [whole.value];
    const mayHoldLarge = Buffer.byteLength(text) > MAX_EVENT_BYTES;
    return withinLimit(values).map((value) =>
      mayHoldLarge && isTooLarge(value) ? TOO_LARGE : { kind: "json", value },
    );
  }
  if (text.startsWith("[")) throw new BadRequest(whole.code, `The body is ${whole.message}`);
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim() !== "");
  return withinLimit(lines).map((line) => (Buffer.byteLength(line) > MAX_EVENT_BYTES ? TOO_LARGE : parseJson(line)));
}

function withinLimit<T>(items: T[]): T[] {
  if (items.length <= MAX_EVENTS_PER_REQUEST) return items;
  throw new BadRequest(
    "too-many-events",
    `A request holds at most ${MAX_EVENTS_PER_REQUEST} events, not ${items.length}.`,
  );
}

/** A value that nests too deeply to be measured is rejected for that instead. */
function isTooLarge(value: unknown): boolean {
  return !isTooDeep(value) && Buffer.byteLength(JSON.stringify(value)) > MAX_EVENT_BYTES;
}
