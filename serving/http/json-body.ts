import type { FastifyRequest } from "fastify";
import { BadRequest } from "../../core/errors.ts";
import { parseJson } from "../../producers/parse-event.ts";

export function jsonBody(request: FastifyRequest): unknown {
  const text = String(request.body ?? "").trim();
  if (text === "") throw new BadRequest("empty-body", "The body must be JSON.");
  const parsed = parseJson(text);
  if (parsed.kind === "rejected") throw new BadRequest(parsed.code, `The body is ${parsed.message}`);
  return parsed.value;
}
