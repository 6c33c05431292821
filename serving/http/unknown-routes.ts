import type { FastifyInstance } from "fastify";
import { visitorReply } from "../edge/visitor-page.ts";
import { problemReply } from "./problems.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;

/** A hook and not a handler, so that no body is read for a request that nothing takes. */
export function refuseUnknownRoutes(app: FastifyInstance, apiPrefix: string): void {
  app.addHook("onRequest", (request, reply, done) => {
    if (!request.is404) return done();
    const { method, url } = request;
    const allowed = METHODS.filter((each) => app.findRoute({ method: each, url }) !== null);
    if (allowed.length > 0) reply.header("allow", allowed.join(", "));
    const status = allowed.length > 0 ? 405 : 404;
    const problem = { status, code: "no-such-route", detail: `No route takes a ${method} at this path.` };
    const { headers, body } = url.startsWith(`${apiPrefix}/`)
      ? problemReply(problem)
      : visitorReply(request.raw, problem);
    void reply.code(status).headers(headers).send(body);
  });
}
