import { isDeepStrictEqual } from "node:util";
import type { FastifyInstance } from "fastify";
import { type ApiKey, createApiKey, describeApiKey, keyId, revokeApiKeys } from "../../core/access/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { DECIDED_TOKEN } from "../../schemas/log/token.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { seedOf } from "../http/idempotency.ts";
import { checkedBody } from "../http/json-body.ts";
import { Parameters, type Query } from "../http/parameters.ts";
import { KEY_REQUEST } from "../openapi/operations/keys.ts";

/** For administrators. */
export function keyRoutes(app: FastifyInstance, ports: ApiPorts): void {
  async function currentKeys(): Promise<ApiKey[]> {
    await ports.directory.refresh();
    return ports.directory.keys;
  }

  async function withId(id: string): Promise<ApiKey> {
    const key = (await currentKeys()).find(({ hash }) => keyId(hash) === id);
    if (key) return key;
    throw new BadRequest("no-such-key", "There is no API key with this id.");
  }

  app.post("/keys", async (request, reply) => {
    const { key, id, ...asked } = await createApiKey(ports, checkedBody(request, KEY_REQUEST), seedOf(request));
    const stored = describeApiKey(await withId(id));
    if (!isDeepStrictEqual({ ...stored, ...asked }, stored)) {
      throw new BadRequest("idempotency-key-reused", "This Idempotency-Key was used for a different API key.");
    }
    return reply.code(201).send({ key, ...stored, token: DECIDED_TOKEN });
  });

  app.get<{ Querystring: Query }>("/keys", async (request) => {
    const query = new Parameters(request.query);
    const [user, page] = [query.name("user"), query.pager()];
    return page((await currentKeys()).filter((key) => key.user === (user ?? key.user)).map(describeApiKey));
  });

  app.delete<{ Params: { id: string } }>("/keys/:id", async ({ params }) => {
    await revokeApiKeys(ports, [await withId(params.id)]);
    return { ...describeApiKey(await withId(params.id)), token: DECIDED_TOKEN };
  });
}
