import { createServer, type RequestListener, type Server } from "node:http";
import Fastify, { type FastifyInstance } from "fastify";
import { MAX_REQUEST_BYTES, MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import type { Health } from "../../core/ports/health.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { MAX_NAME_BYTES } from "../../schemas/text.ts";
import { admit } from "../access/admit.ts";
import { keyRoutes } from "../access/key-routes.ts";
import { auditRoutes } from "../audit/audit-routes.ts";
import { countRoutes } from "../counts/count-routes.ts";
import { streamRoute } from "../counts/stream-route.ts";
import { toggleRoutes } from "../counts/toggle-routes.ts";
import { topRoute } from "../counts/top-route.ts";
import { dashboardRoutes } from "../dashboard/routes.ts";
import { serveShortUrl } from "../edge/redirect.ts";
import { eventRoutes } from "../events/event-routes.ts";
import { rawEventRoute } from "../events/raw-event-route.ts";
import { followRoutes } from "../feeds/follow-routes.ts";
import { postRoutes } from "../feeds/post-routes.ts";
import type { Gauges } from "../health/gauges.ts";
import { healthRoutes } from "../health/health-routes.ts";
import { pipelineRoute } from "../health/pipeline-route.ts";
import { linkRoutes } from "../links/link-routes.ts";
import { referenceRoutes } from "../openapi/routes.ts";
import type { ApiPorts } from "./api-ports.ts";
import { awaitHandlersOnClose } from "./await-handlers.ts";
import { problemOf, sendProblem } from "./problems.ts";
import { refuseUnknownParameters } from "./unknown-parameters.ts";
import { refuseUnknownRoutes } from "./unknown-routes.ts";

const PREFIX = "/v1";
/** Room for a page of the longest subjects with every byte escaped, and for ordinary headers. */
const MAX_HEAD_BYTES = MAX_SUBJECTS_PER_READ * (3 * MAX_NAME_BYTES + 16) + 16 * 1024;
/** Short links stay open, since the programs that make previews of them obey this file. */
const ROBOTS = `User-agent: *\nDisallow: ${PREFIX}/\nDisallow: /dashboard/\n`;
const MAX_REQUEST_MS = 60_000;
/** Longer than the minute for which load balancers keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 72_000;

export interface ServerPorts {
  /** Nothing for a process that only runs stages, and answers only health checks. */
  api: ApiPorts | undefined;
  health: Health;
  gauges: Gauges;
  logger: Logger;
}

export function buildServer({ api, health, gauges, logger }: ServerPorts): FastifyInstance {
  const app = Fastify({
    serverFactory: (route) => httpServer(api, route),
    bodyLimit: MAX_REQUEST_BYTES,
    routerOptions: { maxParamLength: MAX_HEAD_BYTES },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, problemOf(error, logger)),
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "string" }, (_request, body, done) => done(null, body));
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, problemOf(error, logger)));
  refuseUnknownRoutes(app, PREFIX);

  awaitHandlersOnClose(app);
  healthRoutes(app, health, gauges);
  if (!api) return app;
  app.get("/robots.txt", (_request, reply) => reply.type("text/plain; charset=utf-8").send(ROBOTS));
  dashboardRoutes(app);
  referenceRoutes(app, PREFIX);
  app.register(async (v1) => apiRoutes(v1, api), { prefix: PREFIX });
  return app;
}

function httpServer(api: ApiPorts | undefined, route: RequestListener): Server {
  const limits = { maxHeaderSize: MAX_HEAD_BYTES, requestTimeout: MAX_REQUEST_MS, keepAliveTimeout: KEEP_ALIVE_MS };
  const server = createServer(limits, (request, response) => {
    // A busy connection would otherwise keep a stopping server alive.
    if (!server.listening) response.shouldKeepAlive = false;
    if (!api || !serveShortUrl(api, request, response)) route(request, response);
  });
  return server;
}

function apiRoutes(app: FastifyInstance, ports: ApiPorts): void {
  app.decorateRequest("apiKey");
  app.addHook("onRequest", async (request) => {
    request.apiKey = await admit(ports, request);
    refuseUnknownParameters(request);
  });
  for (const addRoutes of [
    eventRoutes,
    countRoutes,
    toggleRoutes,
    followRoutes,
    postRoutes,
    rawEventRoute,
    topRoute,
    streamRoute,
    pipelineRoute,
    linkRoutes,
    keyRoutes,
    auditRoutes,
  ])
    addRoutes(app, ports);
}
