import { type ApiDocument, COMPONENTS, type Content, type Described, type JsonSchema } from "./document-types.ts";

/** The document as one page with no script, so that it needs nothing from another host and can be searched as text. */

export const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 56rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
section { border-top: 1px solid #8886 }
h3, code { font-family: ui-monospace, monospace; font-size: 0.95em }
h4, ul { margin: 0.4rem 0 }
ul { padding-left: 1.2rem }
i { font-style: normal; opacity: 0.7 }
nav a { margin-right: 0.6rem; display: inline-block }`;

const escaped = (text: unknown): string => String(text).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const prose = (text = ""): string => escaped(text).replace(/`([^`]+)`/g, "<code>$1</code>");
const linkTo = (id: string): string => `<a href="#${escaped(id)}">${escaped(id)}</a>`;

export function referencePage({ info, paths, components }: ApiDocument): string {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, described]) => ({ name: `${method.toUpperCase()} ${path}`, ...described })),
  );
  const tags = [...new Set(routes.flatMap((route) => route.tags))];
  const heading = (text: string): string => `<h2 id="${escaped(text)}">${escaped(text)}</h2>`;
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
    `<title>${escaped(info.title)} API</title><style>${STYLE}</style><main><h1>${escaped(info.title)} API</h1>`,
    `<p>${prose(info.description)} For programs there is <a href="openapi.json">openapi.json</a>.</p>`,
    `<nav>${[...tags, "Schemas"].map(linkTo).join(" ")}</nav>`,
    ...tags.flatMap((tag) => [heading(tag), ...routes.filter((route) => route.tags.includes(tag)).map(routeSection)]),
    heading("Schemas"),
    ...Object.entries(components.schemas).map(([id, schema]) => section(id, id, shapeOf(schema))),
    "</main></html>",
  ].join("\n");
}

function section(id: string, title: string, body: string): string {
  return `<section id="${escaped(id)}"><h3>${escaped(title)}</h3>${body}</section>`;
}

function routeSection(route: Described & { name: string }): string {
  const { operationId, name, summary, security, parameters = [], requestBody, responses } = route;
  const scopes = security.flatMap(({ key }) => key).join(" or ");
  const [[status, answer] = [], ...errors] = Object.entries(responses);
  const given = parameters.map((each) => field(each.name, each.schema, each.required, each.description, each.in));
  const parts = [
    `<p>${prose(summary)}</p><p><i>${scopes ? `Scope: ${escaped(scopes)}` : "Needs no key"}</i></p>`,
    given.length > 0 ? `<h4>Parameters</h4><ul>${given.join("")}</ul>` : "",
    requestBody ? `<h4>Body</h4>${contentOf(requestBody.content)}` : "",
    `<h4>${status} ${escaped(answer?.description)}</h4>${contentOf(answer?.content)}`,
    `<p>A ${linkTo("Problem")} with ${errors.map(([code]) => code).join(", ")}</p>`,
  ];
  return section(operationId, name, parts.join(""));
}

function contentOf(content: Content = {}): string {
  return Object.entries(content)
    .map(([type, { schema }]) => `<div>${type.endsWith("/json") ? shapeOf(schema) : escaped(type)}</div>`)
    .join("");
}

function field(name: string, schema: JsonSchema, isRequired: boolean, about?: string, place?: string): string {
  const notes = [place, isRequired ? undefined : "optional"].filter(Boolean).join(", ");
  const [type, fields] = [typeOf(schema), fieldsOf(schema)];
  return `<li><code>${escaped(name)}</code> <i>${type}${notes && ` (${notes})`}</i> ${prose(about)}${fields}</li>`;
}

const shapeOf = (schema: JsonSchema): string => `<i>${typeOf(schema)}</i>${fieldsOf(schema)}`;

/** What an array or a map holds. */
function innerOf({ items, additionalProperties, properties }: JsonSchema): JsonSchema | undefined {
  const inner = items ?? (properties ? undefined : additionalProperties);
  return typeof inner === "object" && !Array.isArray(inner) ? inner : undefined;
}

function typeOf(schema: JsonSchema): string {
  const { $ref, anyOf, type = "any", format } = schema;
  if ($ref) return linkTo($ref.slice(COMPONENTS.length));
  if (anyOf) return [...new Set(anyOf.map(typeOf))].join(" or ");
  const inner = innerOf(schema);
  const name = inner ? `${type === "array" ? "list" : "map"} of ${typeOf(inner)}` : escaped(format ?? type);
  const most = schema.maximum ?? schema.maxItems ?? schema.maxLength;
  const notes = [most && `up to ${most}`, "default" in schema && `default ${escaped(JSON.stringify(schema.default))}`];
  return [schema.enum ? escaped(schema.enum.join(" | ")) : name, ...notes].filter(Boolean).join(", ");
}

function fieldsOf(schema: JsonSchema): string {
  const { anyOf, properties, required = [] } = schema;
  const inner = innerOf(schema);
  if (anyOf) return anyOf.map(fieldsOf).filter(Boolean).join("<i>or</i>");
  if (!properties) return inner ? fieldsOf(inner) : "";
  const fields = Object.entries(properties as Record<string, JsonSchema>);
  return `<ul>${fields.map(([name, each]) => field(name, each, required.includes(name), each.description)).join("")}</ul>`;
}
