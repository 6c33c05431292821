import type { FastifyInstance } from "fastify";
import { BadRequest } from "../../core/errors.ts";
import { DEFAULT_TOP_ITEMS, MAX_PAGE_ITEMS } from "../../core/limits.ts";
import { kindProblem } from "../../schemas/text.ts";
import { needs } from "../access/admit.ts";
import { awaitWholeWrite } from "../await-write.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { Parameters, type Query } from "../http/parameters.ts";
import { findMetric } from "../http/read-request.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { readTop, WINDOWS } from "./top.ts";

export function topRoute(app: FastifyInstance, ports: ApiPorts): void {
  app.get<{ Querystring: Query }>("/top", needs("read"), async (request) => {
    const query = new Parameters(request.query);
    const kind = query.text("kind") ?? "link";
    if (kindProblem(kind)) throw new BadRequest("invalid-parameter", `kind ${kindProblem(kind)}.`);
    const top = await readTop(ports, {
      kind,
      metric: (await findMetric(ports, query.text("metric") ?? "click")).name,
      window: query.oneOf("window", WINDOWS, "today"),
      limit: query.integer("limit", 1, MAX_PAGE_ITEMS) ?? DEFAULT_TOP_ITEMS,
      doubts: await awaitWholeWrite(ports, query.token("after")),
      isHidden: (subject) => isForeign(ports.links, request.apiKey, subject),
    });
    return { ...top, next: null };
  });
}
