import { type EventRules, isFields, type ParsedEvent, parseEvent, parseJson, TOO_LARGE } from "../parse-event.ts";

/** A line of NDJSON events or of Bitly's click stream, told apart by its fields. */
export function parseLine(text: string | undefined, rules: EventRules): ParsedEvent | { kind: "not-an-event" } {
  if (text === undefined) return TOO_LARGE;
  const json = parseJson(text);
  if (json.kind === "rejected") return json;
  const { value } = json;
  if (!isFields(value) || "type" in value || "subject" in value) return parseEvent(value, rules);
  if ("_heartbeat_" in value) return { kind: "not-an-event" };
  if (typeof value.h !== "string") return parseEvent(value, rules);
  const { h, t: time, a: userAgent, r: referrer, c: country } = value;
  return parseEvent({ type: "click", subject: `link:${h}`, time, userAgent, referrer, country }, rules);
}
