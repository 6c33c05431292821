import { STATUS_CODES } from "node:http";
import type { z } from "zod";
import type { Scope } from "../../schemas/command.ts";
import { NAME } from "../../schemas/text.ts";
import { Converter, type JsonSchema } from "./json-schema.ts";
import type { Operation } from "./operation.ts";
import { OPERATIONS } from "./operations.ts";
import { PATH_PARAMETERS, PROBLEM, TEXT } from "./shapes.ts";

const JSON_TYPE = "application/json";
const PATH_PARAMETER = /:(\w+)/g;
const ERRORS = { ofAll: [400, 503], withKey: [401, 403, 429], withBody: [413] };
const ABOUT =
  "Times are RFC 3339. An error is application/problem+json with a stable `code`. " +
  "A key needs one of the scopes that a route names, and `admin` has them all.";

export type Content = Record<string, { schema: JsonSchema }>;

export interface Described {
  operationId: string;
  summary: string;
  tags: string[];
  security: { key: Scope[] }[];
  parameters: { name: string; in: string; required: boolean; description?: string | undefined; schema: JsonSchema }[];
  requestBody?: { required: boolean; content: Content };
  responses: Record<number, { description: string; content?: Content }>;
}

export type ApiDocument = ReturnType<typeof apiDocument>;

export function errorsOf({ errors = [], body }: Operation, needsKey: boolean): number[] {
  return [...ERRORS.ofAll, ...(needsKey ? ERRORS.withKey : []), ...(body ? ERRORS.withBody : []), ...errors];
}

/** `scopes` has an entry for each route that needs a key. */
export function apiDocument(scopes: ReadonlyMap<string, Scope[]>) {
  const undescribed = [...scopes.keys()].filter((route) => !OPERATIONS.has(route));
  if (undescribed.length > 0) throw new Error(`These routes have no operation: ${undescribed.join(", ")}.`);

  const converter = new Converter();
  const paths: Record<string, Record<string, Described>> = {};
  for (const [route, operation] of OPERATIONS) {
    const [method = "", path = ""] = route.split(" ");
    const template = path.replace(PATH_PARAMETER, "{$1}");
    const described = describe(converter, path, operation, scopes.get(route) ?? []);
    paths[template] = { ...paths[template], [method.toLowerCase()]: described };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Tallyhouse", version: "1", description: ABOUT },
    paths,
    components: { schemas: converter.components, securitySchemes: { key: { type: "http", scheme: "bearer" } } },
  };
}

function describe(
  converter: Converter,
  path: string,
  operation: Operation & { tag: string },
  scopes: Scope[],
): Described {
  const { id, summary, tag, query = {}, body, bodyTypes = [], takesKey, status = 200, answer } = operation;
  const isRequired = (shape: z.ZodType): boolean => !shape.safeParse(undefined).success;
  const content = (types: string[], shape: z.ZodType): Content =>
    Object.fromEntries(types.map((type) => [type, { schema: converter.convert(shape) }]));
  const parameter = (place: string, name: string, shape: z.ZodType) => {
    const { description, ...schema } = converter.convert(shape);
    return { name, in: place, required: isRequired(shape), description, schema };
  };
  const response = (code: number, types: string[], shape: z.ZodType) =>
    [
      code,
      { description: String(STATUS_CODES[code]), ...(types.length > 0 && { content: content(types, shape) }) },
    ] as const;

  const retryKey = NAME.optional().describe(
    "A request that is repeated with the same one and the same body has no further effect",
  );
  return {
    operationId: id,
    summary,
    tags: [tag],
    security: scopes.map((scope) => ({ key: [scope] })),
    parameters: [
      ...[...path.matchAll(PATH_PARAMETER)].map(([, name = ""]) =>
        parameter("path", name, PATH_PARAMETERS[name] ?? NAME),
      ),
      ...Object.entries(query).map(([name, shape]) => parameter("query", name, shape)),
      ...(takesKey ? [parameter("header", "Idempotency-Key", retryKey)] : []),
    ],
    ...(body && {
      requestBody: {
        required: isRequired(body),
        content: { ...content([JSON_TYPE], body), ...content(bodyTypes, TEXT) },
      },
    }),
    responses: Object.fromEntries([
      Array.isArray(answer) ? response(status, answer, TEXT) : response(status, [JSON_TYPE], answer),
      ...errorsOf(operation, scopes.length > 0).map((code) => response(code, ["application/problem+json"], PROBLEM)),
    ]),
  };
}
