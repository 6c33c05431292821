import { createServer, type RequestListener, type Server } from "node:http";
import Fastify, { type FastifyInstance } from "fastify";
import { MAX_REQUEST_BYTES, MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import type { Health } from "../../core/ports/health.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { MAX_NAME_BYTES } from "../../schemas/text.ts";
import { analyticsRoute } from "../analytics/analytics-route.ts";
import { dashboardRoutes } from "../dashboard/routes.ts";
import { hostRoute } from "../edge/host-route.ts";
import { serveShortUrl } from "../edge/redirect.ts";
import type { Gauges } from "../health/gauges.ts";
import { healthRoutes } from "../health/health-routes.ts";
import { referenceRoutes } from "../openapi/routes.ts";
import type { ApiPorts } from "./api-ports.ts";
import { API_PREFIX, apiRoutes } from "./api-routes.ts";
import { awaitHandlersOnClose } from "./await-handlers.ts";
import { problemOf, sendProblem } from "./problems.ts";
import { refuseUnknownRoutes } from "./unknown-routes.ts";
import { useShapes } from "./validation.ts";

/** Room for a page of the longest subjects with every byte escaped, and for ordinary headers. */
const MAX_HEAD_BYTES = MAX_SUBJECTS_PER_READ * (3 * MAX_NAME_BYTES + 16) + 16 * 1024;
/** Short links stay open, since the programs that make previews of them obey this file. */
const ROBOTS = `User-agent: *\nDisallow: ${API_PREFIX}/\nDisallow: /dashboard/\n`;
const MAX_REQUEST_MS = 60_000;
/** Longer than the minute for which load balancers keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 72_000;

export interface ServerPorts {
  /** Undefined for a process that only runs stages, and answers only health checks. */
  api: ApiPorts | undefined;
  /** For such a process that answers analytics besides. */
  analytics: ApiPorts | undefined;
  health: Health;
  gauges: Gauges;
  logger: Logger;
}

export function buildServer({ api, analytics, health, gauges, logger }: ServerPorts): FastifyInstance {
  const app = Fastify({
    serverFactory: (route) => httpServer(api, route),
    bodyLimit: MAX_REQUEST_BYTES,
    routerOptions: { maxParamLength: MAX_HEAD_BYTES },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, problemOf(error, logger)),
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "string" }, (_request, body, done) => done(null, body));
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, problemOf(error, logger)));
  useShapes(app);
  refuseUnknownRoutes(app, API_PREFIX);

  awaitHandlersOnClose(app);
  healthRoutes(app, { health, gauges });
  if (!api && analytics) apiRoutes(app, analytics, [analyticsRoute]);
  if (!api) return app;
  app.get("/robots.txt", (_request, reply) => reply.type("text/plain; charset=utf-8").send(ROBOTS));
  app.register(dashboardRoutes);
  referenceRoutes(app);
  hostRoute(app, api);
  apiRoutes(app, api);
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
