import { BadRequest } from "../../core/errors.ts";
import { MAX_JSON_VALUE_BYTES } from "../../core/limits.ts";
import { inTurns } from "../../core/waiting.ts";
import { parseJson } from "../../producers/events/parse-event.ts";
import { checkContainers, type ItemLimit, itemsOf } from "./json-outline.ts";

type WithBody = { body: unknown };

const textOf = (request: WithBody): string => String(request.body ?? "").trim();

export function jsonBody(request: WithBody): unknown {
  const text = textOf(request);
  if (text === "") throw new BadRequest("empty-body", "The body must be JSON.");
  checkContainers(text);
  return parsed(text);
}

/** For a route that takes one value, or an array of them. */
export async function jsonBodyOrItems(request: WithBody, limit: ItemLimit): Promise<unknown> {
  const text = textOf(request);
  return text.startsWith("[") ? inTurns(itemsOf(text, limit), parsed) : jsonBody(request);
}

function parsed(text: string, index?: number): unknown {
  if (Buffer.byteLength(text) > MAX_JSON_VALUE_BYTES) {
    const what = index === undefined ? "This route's body" : "An item of the body";
    throw new BadRequest("body-too-large", `${what} is at most ${MAX_JSON_VALUE_BYTES} bytes.`);
  }
  const json = parseJson(text);
  if (json.kind === "json") return json.value;
  throw new BadRequest(json.code, `The body is ${json.message}${index === undefined ? "" : `, in item ${index}`}.`);
}
