import type { FastifyInstance } from "fastify";
import { admit } from "../access/admit.ts";
import { keyRoutes } from "../access/key-routes.ts";
import { workspaceRoutes } from "../access/workspace-routes.ts";
import { analyticsRoute } from "../analytics/analytics-route.ts";
import { auditRoutes } from "../audit/audit-routes.ts";
import { correctionRoutes } from "../audit/correction-routes.ts";
import { countRoutes } from "../counts/count-routes.ts";
import { streamRoute } from "../counts/stream-route.ts";
import { toggleRoutes } from "../counts/toggle-routes.ts";
import { topRoute } from "../counts/top-route.ts";
import { eventRoutes } from "../events/event-routes.ts";
import { rawEventRoute } from "../events/raw-event-route.ts";
import { followRoutes } from "../feeds/follow-routes.ts";
import { postReadRoutes } from "../feeds/post-read-routes.ts";
import { postWriteRoutes } from "../feeds/post-write-routes.ts";
import { pipelineRoute } from "../health/pipeline-route.ts";
import { domainRoutes } from "../links/domain-routes.ts";
import { linkRoutes } from "../links/link-routes.ts";
import { webhookRoutes } from "../webhooks/webhook-routes.ts";
import type { ApiPorts } from "./api-ports.ts";

export const API_PREFIX = "/v1";

/** In the order of the OpenAPI document. */
const ROUTES = [
  eventRoutes,
  rawEventRoute,
  countRoutes,
  topRoute,
  analyticsRoute,
  streamRoute,
  toggleRoutes,
  linkRoutes,
  postWriteRoutes,
  postReadRoutes,
  followRoutes,
  keyRoutes,
  workspaceRoutes,
  domainRoutes,
  webhookRoutes,
  auditRoutes,
  correctionRoutes,
  pipelineRoute,
];

/** The routes that need a key. */
export function apiRoutes(app: FastifyInstance, ports: ApiPorts, routes = ROUTES): void {
  const plugin = async (api: FastifyInstance): Promise<void> => {
    api.decorateRequest("apiKey");
    api.addHook("onRequest", async (request) => {
      request.apiKey = await admit(ports, request);
    });
    for (const addRoutes of routes) addRoutes(api, ports);
  };
  app.register(plugin, { prefix: API_PREFIX });
}
