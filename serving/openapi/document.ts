import { STATUS_CODES } from "node:http";
import swagger from "@fastify/swagger";
import Fastify, { type FastifySchema } from "fastify";
import { createJsonSchemaTransform, createJsonSchemaTransformObject } from "fastify-type-provider-zod";
import { z } from "zod";
import { TEXT } from "../../core/shapes.ts";
import { NAME } from "../../schemas/text.ts";
import { hostRoute } from "../edge/host-route.ts";
import { type HealthPorts, healthRoutes } from "../health/health-routes.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { apiRoutes } from "../http/api-routes.ts";
import { type Operation, operationsOf } from "../http/operation.ts";
import { PROBLEM } from "../http/problems.ts";
import { useShapes } from "../http/validation.ts";
import { type ApiDocument, COMPONENTS, type JsonSchema } from "./document-types.ts";

const ERRORS = { ofAll: [400, 503], withKey: [401, 403, 404, 429], withBody: [413] };
const ABOUT =
  "Times are RFC 3339. An error is application/problem+json with a stable `code`. " +
  "A key needs one of the scopes that a route names, and `admin` has them all. " +
  "A key sees its own workspace. The operator's names one in the header `Tallyhouse-Workspace`, and has `default` without it.";
const RETRY_KEY = NAME.optional().describe(
  "A request that is repeated with the same one and the same body has no further effect",
);

/** A server answers these ahead of its router. */
const VISIT = operationsOf("Links")({
  id: "visit",
  summary: "Redirect to the link's target, and count the click",
  scopes: [],
  params: { key: TEXT },
  status: 302,
  answer: [],
  errors: [401, 403, 404, 410, 414],
});

export function errorsOf({ scopes, body, ownBody, errors = [] }: Operation): number[] {
  const common = [ERRORS.ofAll, scopes.length > 0 ? ERRORS.withKey : [], body || ownBody ? ERRORS.withBody : []];
  return [...new Set([...common.flat(), ...errors])];
}

/** From an app that has every route and serves none, and so needs no ports. */
export async function apiDocument(): Promise<ApiDocument> {
  const app = Fastify();
  const options = { zodToJsonConfig: { override: tidy } };
  const toJsonSchema = createJsonSchemaTransform(options);
  useShapes(app);
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Tallyhouse", version: "1", description: ABOUT },
      components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
    },
    transform: (route) => toJsonSchema({ ...route, schema: describe(route.url, route.route.config?.operation) }),
    transformObject: createJsonSchemaTransformObject(options),
  });
  apiRoutes(app, {} as ApiPorts);
  app.register(async (open) => {
    open.get("/:key", VISIT, () => {});
    healthRoutes(open, {} as HealthPorts);
    hostRoute(open, {} as ApiPorts);
  });
  await app.ready();
  return finished(app.swagger() as unknown as ApiDocument);
}

export function describe(url: string, operation: (Operation & { tag: string }) | undefined): FastifySchema {
  if (!operation) throw new Error(`The route ${url} has no operation.`);
  const {
    id,
    summary,
    tag,
    scopes,
    params = {},
    query = {},
    body,
    ownBody,
    takesKey,
    status = 200,
    answer,
    alsoAs = [],
  } = operation;
  const response = (code: number, types: string[], schema: z.ZodType) => [
    code,
    types.length === 0
      ? z.null().describe(String(STATUS_CODES[code]))
      : {
          description: STATUS_CODES[code],
          content: Object.fromEntries(types.map((type) => [type, { schema: alsoAs.includes(type) ? TEXT : schema }])),
        },
  ];
  return {
    operationId: id,
    summary: operation.isForOperator ? `${summary.replace(/\.$/, "")}. For the operator only.` : summary,
    tags: [tag],
    security: scopes.map((scope) => ({ key: [scope] })),
    params: z.object(params),
    querystring: z.object(query),
    headers: takesKey && z.object({ "Idempotency-Key": RETRY_KEY }),
    body: body ?? ownBody?.shape,
    consumes: ["application/json", ...(ownBody?.types ?? [])],
    response: Object.fromEntries([
      Array.isArray(answer)
        ? response(status, answer, TEXT)
        : response(status, ["application/json", ...alsoAs], answer),
      ...errorsOf(operation).map((code) => response(code, ["application/problem+json"], PROBLEM)),
    ]),
  };
}

/** Leaves out what the type or the format says already, and leaves an answer open to the fields that a later version adds. */
function tidy({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodTypes; jsonSchema: JsonSchema }): void {
  const { def } = zodSchema._zod;
  if (def.type === "object" && !def.catchall) delete jsonSchema.additionalProperties;
  if (jsonSchema.format !== undefined) delete jsonSchema.pattern;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}

/** The libraries list each component twice, once as input, and take every body for required. */
function finished(document: ApiDocument): ApiDocument {
  const { paths, components } = document;
  const text = JSON.stringify(paths);
  for (const [id, schema] of Object.entries(components.schemas)) {
    if (!id.endsWith("Input")) continue;
    if (text.includes(`"${COMPONENTS}${id}"`)) components.schemas[id.replace(/Input$/, "")] = schema;
    delete components.schemas[id];
  }
  for (const { requestBody } of Object.values(paths).flatMap((methods) => Object.values(methods))) {
    if (requestBody) requestBody.required = requestBody.content["application/json"]?.schema.default === undefined;
  }
  return JSON.parse(JSON.stringify(document).replace(/("#\/components\/schemas\/\w+)Input"/g, '$1"'));
}
