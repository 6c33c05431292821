import type { FastifyContextConfig, FastifyRequest } from "fastify";
import { type ApiKey, hasScope } from "../../core/access/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import type { Scope } from "../../schemas/command.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { bearerOf } from "./bearer.ts";

/** A route's options. */
export const needs = (...scopes: Scope[]) => ({ config: { scopes } });

export const scopesOf = (config: FastifyContextConfig = {}): Scope[] => config.scopes ?? ["admin"];

/** The request's key, if it may use this route now. It runs before the body is read. */
export async function admit(ports: ApiPorts, request: FastifyRequest): Promise<ApiKey> {
  const secret = bearerOf(request);
  if (secret === undefined) throw new BadRequest("unauthorized", "Send an API key as `Authorization: Bearer KEY`.");
  const key = await ports.directory.findKey(secret);
  if (!key) throw new BadRequest("unauthorized", "This API key is not known.");
  if (key.revokedAt !== null) throw new BadRequest("unauthorized", "This API key was revoked.");

  const scopes = scopesOf(request.routeOptions.config);
  if (!scopes.some((scope) => hasScope(key, scope))) {
    throw new BadRequest("missing-scope", `This route needs a key with the scope ${scopes.join(" or ")}.`);
  }
  await ports.limiter.countRequest(key);
  return key;
}
