import { compile, type JSONSchema } from "json-schema-to-typescript";
import { apiDocument } from "../../serving/openapi/document.ts";
import type { Content, Described, JsonSchema } from "../../serving/openapi/document-types.ts";

const BANNER = "// The build makes this file from the routes' operations.";

/** The type `Routes`, with each operation's query, body and answer, and one for each of the document's components. */
export async function routeTypes(): Promise<string> {
  const { paths, components } = await apiDocument();
  const operations = Object.values(paths).flatMap((methods) => Object.values(methods));
  const routes = objectOf(operations.map((operation) => [operation.operationId, routeOf(operation), true]));
  const options = { bannerComment: BANNER, additionalProperties: false, ignoreMinAndMaxItems: true };
  const schemas = Object.entries(components.schemas).map(([title, schema]) => [
    title,
    { ...(JSON.stringify(operations.map(bodyOf)).includes(`/${title}"`) ? forSending(schema) : schema), title },
  ]);
  return compile({ ...routes, components: { schemas: Object.fromEntries(schemas) } } as JSONSchema, "Routes", options);
}

const jsonIn = (content: Content | undefined) => content?.["application/json"]?.schema;
const bodyOf = ({ requestBody }: Described) => jsonIn(requestBody?.content);

function routeOf(operation: Described): JsonSchema {
  const query = (operation.parameters ?? []).filter((parameter) => parameter.in === "query");
  const parts = {
    query: forSending(
      objectOf(query.map(({ name, schema, description, required }) => [name, { ...schema, description }, required])),
    ),
    body: forSending(bodyOf(operation)),
    answer: jsonIn(Object.values(operation.responses)[0]?.content),
  };
  return objectOf(Object.entries(parts).map(([name, schema]) => [name, schema ?? { tsType: "never" }, true]));
}

function objectOf(fields: [name: string, schema: JsonSchema, isRequired: boolean][]): JsonSchema {
  const required = fields.flatMap(([name, , isRequired]) => (isRequired ? name : []));
  return { type: "object", properties: Object.fromEntries(fields.map(([name, schema]) => [name, schema])), required };
}

/** The client turns a `Date` into text, and any object into JSON. */
function forSending<T extends JsonSchema | undefined>(schema: T): T {
  const widened = (_: string, part: JsonSchema | null) => {
    if (part?.format === "date-time") return { tsType: "Date | string", description: part.description };
    if (part?.anyOf) return { ...part, type: undefined };
    const isOpen = part?.type === "object" && JSON.stringify(part.additionalProperties) === "{}";
    return isOpen ? { tsType: "object" } : part;
  };
  return schema && JSON.parse(JSON.stringify(schema), widened);
}
