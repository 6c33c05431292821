import { MAX_ATTRIBUTE_BYTES, MAX_AUDIENCE, MAX_POST_BODY_BYTES } from "../../core/limits.ts";
import type { Content } from "../../schemas/feeds/post.ts";
import { identifierProblem } from "../../schemas/text.ts";

export const CONTENT_FIELDS = ["body", "audience", "attributes"] as const;

export interface Refusal {
  code: string;
  message: string;
}

const invalid = (message: string): Refusal => ({ code: "invalid-field", message });
const tooLarge = (message: string): Refusal => ({ code: "post-too-large", message });

/**
 * The fields of a post that are given. Unlike an event's optional fields, these never become unknown: an audience that
 * cannot be read must not make a post public. In a file, a list or an object may be the text of a spreadsheet's cell.
 */
export function parseContent(input: Record<string, unknown>, isFile: boolean): { content: Content } | Refusal {
  const { body } = input;
  const audience = isFile ? fromCell(input.audience, (text) => text.split(/\s*[|,;]\s*/)) : input.audience;
  const attributes = (isFile ? fromCell(input.attributes, (text) => text) : input.attributes) ?? undefined;
  const refusal = bodyRefusal(body) ?? audienceRefusal(audience) ?? attributesRefusal(attributes);
  if (refusal) return refusal;
  const names = Array.isArray(audience) ? [...new Set(audience.map(String))] : audience;
  const given = Object.entries({ body, audience: names, attributes }).filter(([, value]) => value !== undefined);
  return { content: Object.fromEntries(given) };
}

function fromCell(value: unknown, unlessJson: (text: string) => unknown): unknown {
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (!/^[[{]/.test(text)) return text === "" ? undefined : unlessJson(text);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function bodyRefusal(body: unknown): Refusal | undefined {
  if (body === undefined) return undefined;
  if (typeof body !== "string") return invalid("body must be text");
  return Buffer.byteLength(body) > MAX_POST_BODY_BYTES
    ? tooLarge(`body is at most ${MAX_POST_BODY_BYTES} bytes`)
    : undefined;
}

function audienceRefusal(audience: unknown): Refusal | undefined {
  if (audience === undefined || audience === null) return undefined;
  if (!Array.isArray(audience)) return invalid("audience must be a list of users, or null for everybody");
  if (audience.length > MAX_AUDIENCE) return tooLarge(`audience is at most ${MAX_AUDIENCE} users`);
  const index = audience.findIndex((user) => identifierProblem(user) !== undefined);
  return index < 0 ? undefined : invalid(`audience[${index}] ${identifierProblem(audience[index])}`);
}

function attributesRefusal(attributes: unknown): Refusal | undefined {
  if (attributes === undefined) return undefined;
  if (typeof attributes !== "object" || Array.isArray(attributes)) return invalid("attributes must be a JSON object");
  return Buffer.byteLength(JSON.stringify(attributes)) > MAX_ATTRIBUTE_BYTES
    ? tooLarge(`attributes are at most ${MAX_ATTRIBUTE_BYTES} bytes of JSON`)
    : undefined;
}
