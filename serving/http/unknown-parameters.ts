import type { FastifyRequest } from "fastify";
import { BadRequest } from "../../core/errors.ts";
import { quoted } from "../../schemas/text.ts";
import { OPERATIONS } from "../openapi/operations.ts";

/** An answer that left a filter out would pass for a filtered one. A route takes what its description lists. */
export function refuseUnknownParameters({ method, routeOptions, query }: FastifyRequest): void {
  const known = OPERATIONS.get(`${method === "HEAD" ? "GET" : method} ${routeOptions.url}`)?.query ?? {};
  const unknown = Object.keys(query as object).find((name) => !Object.hasOwn(known, name));
  if (unknown === undefined) return;
  const takes = Object.keys(known).join(", ") || "none";
  throw new BadRequest(
    "unknown-parameter",
    `${quoted(unknown)} is not a parameter of this route, which takes ${takes}.`,
  );
}
