import type { FastifyInstance } from "fastify";
import { needs } from "./access.ts";
import type { ApiPorts } from "./api-ports.ts";
import { Parameters, type Query } from "./parameters.ts";
import { prepare, subjectsIn } from "./read-request.ts";

/** The last keeps nginx from holding events back. */
const HEADERS = { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" };

export function streamRoute(app: FastifyInstance, ports: ApiPorts): void {
  app.get<{ Querystring: Query }>("/stream", { ...needs("read"), exposeHeadRoute: false }, async (request, reply) => {
    const subjects = subjectsIn(new Parameters(request.query));
    await prepare(ports, request, subjects);
    // The client may have left meanwhile, and its response would never tell of that again.
    if (request.socket.destroyed) return void reply.hijack();
    const isAllowed = (): boolean => ports.directory.isCurrent(request.apiKey);
    ports.streams.add(subjects, isAllowed, () => {
      reply.hijack().raw.writeHead(200, HEADERS).flushHeaders();
      return reply.raw;
    });
  });
  app.addHook("preClose", async () => ports.streams.endAll());
}
