import { createHmac, randomBytes } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { BadRequest } from "../../core/errors.ts";
import { parseJson } from "../../producers/parse-event.ts";
import { nameProblem } from "../../schemas/text.ts";
import { encodeToken } from "../../schemas/token.ts";
import { bearerOf } from "../edge/viewer-token.ts";

/** What the routes that write have in common. */

/** For a command, which has taken effect by the time it is answered, so that no read needs to wait for it. */
export const DECIDED_TOKEN = encodeToken({ producer: "-", sequences: new Map() });

/** The same for each retry with one API key and `Idempotency-Key`, and unknowable without that key. */
export function idempotentSeed(request: FastifyRequest): Buffer | undefined {
  const key = request.headers["idempotency-key"]?.toString();
  if (key === undefined) return undefined;
  const problem = nameProblem(key);
  if (problem) throw new BadRequest("invalid-header", `Idempotency-Key ${problem}.`);
  return createHmac("sha256", bearerOf(request) ?? "")
    .update(`${request.routeOptions.url} ${key}`)
    .digest();
}

export const seedOf = (request: FastifyRequest): Buffer => idempotentSeed(request) ?? randomBytes(32);

export function jsonBody(request: FastifyRequest): unknown {
  const text = String(request.body ?? "").trim();
  if (text === "") throw new BadRequest("empty-body", "The body must be JSON.");
  const parsed = parseJson(text);
  if (parsed.kind === "rejected") throw new BadRequest(parsed.code, `The body is ${parsed.message}`);
  return parsed.value;
}
