import { createHash, createHmac, randomBytes } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { BadRequest } from "../../core/errors.ts";
import { prefixOf } from "../../schemas/access/workspace-names.ts";
import { nameProblem } from "../../schemas/text.ts";
import { bearerOf } from "../access/bearer.ts";
import { type OriginRules, requestId } from "../edge/origin.ts";
import { fingerprint } from "./fingerprint.ts";

/** The same for each retry with one API key, workspace and `Idempotency-Key`, and unknowable without that key. */
export function idempotentSeed(request: FastifyRequest, scope = ""): Buffer | undefined {
  const key = request.headers["idempotency-key"]?.toString();
  if (key === undefined) return undefined;
  const problem = nameProblem(key);
  if (problem) throw new BadRequest("invalid-header", `Idempotency-Key ${problem}.`);
  return createHmac("sha256", bearerOf(request) ?? "")
    .update(`${prefixOf(request.apiKey.workspace)}${request.routeOptions.url} ${scope}\n${key}`)
    .digest();
}

/**
 * As `idempotentSeed`, and another for a request that says something else. What is named after it is a duplicate only of a
 * true retry, with no store to ask.
 */
export async function seedOfWrite(request: FastifyRequest, said: unknown[]): Promise<Buffer | undefined> {
  const seed = idempotentSeed(request);
  return (
    seed &&
    createHmac("sha256", seed)
      .update(await fingerprint(said))
      .digest()
  );
}

/** The same for each attempt that a proxy makes at one request. A caller's own id may be that of a whole trace. */
export function proxySeed({ origin }: { origin: OriginRules }, request: FastifyRequest): Buffer | undefined {
  const id = requestId(request.raw, origin);
  return id === null ? undefined : createHash("sha256").update(`${request.method} ${request.url}\n${id}`).digest();
}

export const seedOf = (request: FastifyRequest): Buffer => idempotentSeed(request) ?? randomBytes(32);
