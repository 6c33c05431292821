import type { FastifyInstance } from "fastify";
import { Outage, TallyhouseError } from "../../core/errors.ts";
import { needs } from "../access/admit.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { Parameters, type Query } from "../http/parameters.ts";
import { checkAccess, prepare, subjectsIn } from "../http/read-request.ts";

/** The last keeps nginx from holding events back. */
const HEADERS = { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" };

export function streamRoute(app: FastifyInstance, ports: ApiPorts): void {
  app.get<{ Querystring: Query }>("/stream", { ...needs("read"), exposeHeadRoute: false }, async (request, reply) => {
    const subjects = subjectsIn(new Parameters(request.query));
    const doubts = await prepare(ports, request, subjects);
    if (subjects.some((subject) => doubts(subject).length > 0)) {
      throw new Outage("write-not-seen", "The write that `after` names has not been counted yet.");
    }
    // The client may have left meanwhile, and its response would never tell of that again.
    if (request.socket.destroyed) return void reply.hijack();
    const { apiKey } = request;
    // A subject may have become somebody's link since.
    const isAllowed = async (): Promise<boolean> =>
      ports.directory.isCurrent(apiKey) &&
      checkAccess(ports, apiKey, subjects).then(
        () => true,
        (error) => (error instanceof TallyhouseError ? false : Promise.reject(error)),
      );
    ports.streams.add(apiKey.hash, subjects, isAllowed, () => {
      reply.hijack().raw.writeHead(200, HEADERS).flushHeaders();
      return reply.raw;
    });
  });
  app.addHook("preClose", async () => ports.streams.endAll());
}
