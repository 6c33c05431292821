import { isDeepStrictEqual } from "node:util";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { type ApiKey, createApiKey, describeApiKey, keyId, revokeApiKeys } from "../../core/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_ALLOWANCE } from "../../core/limits.ts";
import { SCOPES } from "../../schemas/command.ts";
import { NAME } from "../../schemas/text.ts";
import { DECIDED_TOKEN } from "../../schemas/token.ts";
import type { ApiPorts } from "./api-ports.ts";
import { seedOf } from "./idempotency.ts";
import { jsonBody } from "./json-body.ts";
import { Parameters, type Query } from "./parameters.ts";

const ALLOWANCE = z.int().min(0).max(MAX_ALLOWANCE).nullish();
const KEY_REQUEST = z.strictObject({
  name: NAME,
  user: NAME.optional(),
  scopes: z.array(z.enum(SCOPES)).min(1).optional(),
  requestsPerMinute: ALLOWANCE,
  linksPerDay: ALLOWANCE,
});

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
    const parsed = KEY_REQUEST.safeParse(jsonBody(request));
    if (!parsed.success) {
      const { path = [], message } = parsed.error.issues[0] ?? {};
      throw new BadRequest("invalid-field", `${path.join(".") || "The body"}: ${message}.`);
    }
    const { key, id, ...asked } = await createApiKey(ports, parsed.data, seedOf(request));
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
