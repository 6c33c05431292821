import Fastify, { type FastifyInstance } from "fastify";
import { MAX_REQUEST_BYTES, MAX_SUBJECTS_PER_READ } from "../../core/limits.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { MAX_NAME_BYTES } from "../../schemas/text.ts";
import type { ApiPorts } from "./api-ports.ts";
import { countRoutes } from "./count-routes.ts";
import { eventRoutes } from "./event-routes.ts";
import { problemOf, sendProblem } from "./problems.ts";

/** Room for a page of the longest subjects with every byte escaped, and for ordinary headers. */
const MAX_HEAD_BYTES = MAX_SUBJECTS_PER_READ * (3 * MAX_NAME_BYTES + 16) + 16 * 1024;
const MAX_REQUEST_MS = 60_000;

export interface ServerPorts {
  /** Nothing for a process that only runs stages, and answers only health checks. */
  api: ApiPorts | undefined;
  /** The stages of this process that wait for an operator. */
  haltedStages(): string[];
  logger: Logger;
}

export function buildServer({ api, haltedStages, logger }: ServerPorts): FastifyInstance {
  const app = Fastify({
    bodyLimit: MAX_REQUEST_BYTES,
    requestTimeout: MAX_REQUEST_MS,
    http: { maxHeaderSize: MAX_HEAD_BYTES },
    routerOptions: { maxParamLength: MAX_HEAD_BYTES },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, problemOf(error, logger)),
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "string" }, (_request, body, done) => done(null, body));
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, problemOf(error, logger)));
  app.setNotFoundHandler((request, reply) =>
    sendProblem(reply, {
      status: 404,
      code: "no-such-route",
      detail: `No route takes a ${request.method} at this path.`,
    }),
  );

  app.get("/healthz", async () => ({ ok: true }));
  app.get("/readyz", async (_request, reply) => {
    const halted = haltedStages();
    if (halted.length === 0) return { ok: true };
    return sendProblem(reply, {
      status: 503,
      code: "stage-halted",
      detail: `Halted: ${halted.join(", ")}. See the log.`,
    });
  });
  if (api) app.register(async (v1) => apiRoutes(v1, api), { prefix: "/v1" });
  return app;
}

function apiRoutes(app: FastifyInstance, ports: ApiPorts): void {
  app.decorateRequest("apiKey");
  app.addHook("onRequest", async (request, reply) => {
    const secret = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    const key = secret === undefined ? undefined : await ports.directory.findKey(secret);
    if (key) {
      request.apiKey = key;
      return;
    }
    const detail = secret ? "This API key is not known." : "Send an API key as `Authorization: Bearer KEY`.";
    return sendProblem(reply.header("www-authenticate", "Bearer"), { status: 401, code: "unauthorized", detail });
  });
  eventRoutes(app, ports);
  countRoutes(app, ports);
}
