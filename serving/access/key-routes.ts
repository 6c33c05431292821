import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { type ApiKey, createApiKey, describeApiKey, keyId, revokeApiKeys } from "../../core/access/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_ALLOWANCE } from "../../core/limits.ts";
import { TEXT, TIME } from "../../core/shapes.ts";
import { ENTITY_BODIES, SCOPES } from "../../schemas/command.ts";
import { DECIDED_TOKEN } from "../../schemas/log/token.ts";
import { NAME } from "../../schemas/text.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { seedOf } from "../http/idempotency.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { COUNTED_PAGING, list, pageOf } from "../http/paging.ts";
import { NAME_OR_NONE, WRITTEN } from "../http/shapes.ts";

const operation = operationsOf("Keys");

const ALLOWANCE = z.int().min(0).max(MAX_ALLOWANCE).nullish();
const KEY = z.object({ ...ENTITY_BODIES["api-key"].shape, id: TEXT, createdAt: TIME, revokedAt: TIME.nullable() });

const CREATE = operation({
  id: "createKey",
  summary: "Make an API key",
  scopes: ["admin"],
  body: z.strictObject({
    name: NAME,
    user: NAME.optional(),
    scopes: z.array(z.enum(SCOPES)).min(1).optional(),
    requestsPerMinute: ALLOWANCE,
    linksPerDay: ALLOWANCE,
  }),
  takesKey: true,
  status: 201,
  answer: KEY.extend({ key: TEXT.describe("The secret. It is not shown again."), ...WRITTEN }),
  errors: [422],
});

const LIST = operation({
  id: "listKeys",
  summary: "The API keys, without their secrets",
  scopes: ["admin"],
  query: { user: NAME_OR_NONE, ...COUNTED_PAGING },
  answer: list(KEY),
});

const REVOKE = operation({
  id: "revokeKey",
  summary: "Revoke an API key",
  scopes: ["admin"],
  params: { id: TEXT },
  answer: KEY.extend(WRITTEN),
  errors: [404],
});

export function keyRoutes(app: App, ports: ApiPorts): void {
  async function currentKeys(): Promise<ApiKey[]> {
    await ports.directory.refresh();
    return ports.directory.keys;
  }

  async function withId(id: string): Promise<ApiKey> {
    const key = (await currentKeys()).find(({ hash }) => keyId(hash) === id);
    if (key) return key;
    throw new BadRequest("no-such-key", "There is no API key with this id.");
  }

  app.post("/keys", CREATE, async (request) => {
    const { key, id, ...asked } = await createApiKey(ports, request.body, seedOf(request));
    const stored = describeApiKey(await withId(id));
    if (!isDeepStrictEqual({ ...stored, ...asked }, stored)) {
      throw new BadRequest("idempotency-key-reused", "This Idempotency-Key was used for a different API key.");
    }
    return { key, ...stored, token: DECIDED_TOKEN };
  });

  app.get("/keys", LIST, async ({ query }) => {
    const keys = (await currentKeys()).filter(({ user }) => user === (query.user ?? user));
    return pageOf(keys.map(describeApiKey), query);
  });

  app.delete("/keys/:id", REVOKE, async ({ params }) => {
    await revokeApiKeys(ports, [await withId(params.id)]);
    return { ...describeApiKey(await withId(params.id)), token: DECIDED_TOKEN };
  });
}
