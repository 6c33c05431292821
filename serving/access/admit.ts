import type { FastifyRequest } from "fastify";
import { type ApiKey, hasScope } from "../../core/access/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { bearerOf } from "./bearer.ts";

/** The request's key, if it may use this route now. It runs before the body is read. */
export async function admit(ports: ApiPorts, request: FastifyRequest): Promise<ApiKey> {
  const secret = bearerOf(request);
  if (secret === undefined) throw new BadRequest("unauthorized", "Send an API key as `Authorization: Bearer KEY`.");
  const key = await ports.directory.findKey(secret);
  if (!key) throw new BadRequest("unauthorized", "This API key is not known.");
  if (key.revokedAt !== null) throw new BadRequest("unauthorized", "This API key was revoked.");

  const scopes = request.routeOptions.config.operation?.scopes ?? ["admin"];
  if (!scopes.some((scope) => hasScope(key, scope))) {
    throw new BadRequest("missing-scope", `This route needs a key with the scope ${scopes.join(" or ")}.`);
  }
  await ports.limiter.countRequest(key);
  return key;
}
