import { Outage, TallyhouseError } from "../../core/errors.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { checkAccess, prepare } from "../http/read-request.ts";
import { AFTER, OF_SUBJECTS } from "../http/shapes.ts";

/** The last keeps nginx from holding events back. */
const HEADERS = { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" };

const operation = operationsOf("Counts");

const STREAM = operation({
  id: "streamCounts",
  summary: "Server-sent events with the subjects' counts, now and as they change",
  scopes: ["read"],
  query: { ...OF_SUBJECTS, ...AFTER },
  answer: ["text/event-stream"],
});

export function streamRoute(app: App, ports: ApiPorts): void {
  app.get("/stream", { ...STREAM, exposeHeadRoute: false }, async (request, reply) => {
    const subjects = request.query.subject;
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
    ports.streams.add(apiKey, subjects, isAllowed, () => {
      reply.hijack().raw.writeHead(200, HEADERS).flushHeaders();
      return reply.raw;
    });
  });
  app.addHook("preClose", async () => ports.streams.endAll());
}
