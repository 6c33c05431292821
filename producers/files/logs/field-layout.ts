import { quoted } from "../../../schemas/text.ts";
import { isFields } from "../../events/parse-event.ts";
import { type LoggedRequest, lackingParts, PARTS, type Part } from "./logged-request.ts";

type Fields = Record<string, unknown>;

/** For each part, the fields that may hold it, the first that is there winning. Dots lead into an object. */
export type FieldNames = Partial<Record<Part, string[]>>;

/** `PART=FIELD,…`. Gives the end of a sentence that starts with "It" if that cannot give a click. */
export function parseFieldNames(text: string): FieldNames | string {
  const names: FieldNames = {};
  for (const pair of text.split(",")) {
    const [, given, field] = /^\s*(\w+)\s*=\s*(\S.*)$/.exec(pair) ?? [];
    const part = PARTS.find((each) => each === given);
    if (!part || !field) return `has ${quoted(pair)} where it needs PART=FIELD, with a part of ${PARTS.join(", ")}`;
    names[part] = [...(names[part] ?? []), field.trim()];
  }
  return lackingParts(Object.keys(names) as Part[]) ?? names;
}

export function requestIn(record: Fields, names: FieldNames): LoggedRequest {
  const logged: LoggedRequest = {};
  for (const part in names) {
    for (const name of names[part as Part] ?? []) {
      const value = fieldAt(record, name);
      // A header may be a list of its values.
      if (value !== undefined) logged[part as Part] ??= Array.isArray(value) ? value.filter(isText).join(", ") : value;
    }
  }
  return logged;
}

const isText = (value: unknown): boolean => typeof value === "string";

function fieldAt(record: Fields, name: string): unknown {
  if (Object.hasOwn(record, name)) return record[name];
  const dot = name.indexOf(".");
  const inner = dot < 0 ? undefined : record[name.slice(0, dot)];
  return isFields(inner) ? fieldAt(inner, name.slice(dot + 1)) : undefined;
}
