import type { FastifyInstance } from "fastify";
import { STORE_UNAVAILABLE } from "../../core/errors.ts";
import type { Health, Trouble } from "../../core/ports/health.ts";
import { type Problem, sendProblem } from "../http/problems.ts";
import type { Gauges } from "./gauges.ts";

/** These take no key, so they name stages and codes and never a server. Add them first, and every route is counted. */
export function healthRoutes(app: FastifyInstance, health: Health, gauges: Gauges): void {
  app.addHook("onResponse", (request, reply, done) => {
    gauges.countRequest(request.method, request.routeOptions.url, reply.statusCode, reply.elapsedTime);
    done();
  });

  app.get("/healthz", async () => ({ ok: true }));
  app.get<{ Querystring: { role?: string | string[] } }>("/readyz", async ({ query }, reply) => {
    const troubles = health.troubles();
    const problem = unreadiness(health, troubles, query.role === undefined ? undefined : [query.role].flat());
    if (problem) return sendProblem(reply, problem);
    return troubles.length === 0 ? { ok: true } : { ok: true, degraded: troubles.map(({ name }) => name) };
  });
  app.get("/metrics", async (_request, reply) => reply.type(gauges.contentType).send(await gauges.text()));
}

function unreadiness({ vitalStages }: Health, troubles: Trouble[], asked: string[] | undefined): Problem | undefined {
  const unready = (code: string, detail: string): Problem => ({ status: 503, code, detail });
  const names = (some: Trouble[]): string => some.map(({ name }) => name).join(", ");
  if (asked?.some((role) => !vitalStages.has(role))) {
    return unready("role-not-running", `This process runs only: ${[...vitalStages.keys()].join(", ")}.`);
  }
  // Traffic is routed by the plain answer, so a process with an edge answers for the edge.
  const roles = asked ?? (vitalStages.has("api") ? ["api"] : [...vitalStages.keys()]);
  const vital = troubles.filter(({ stage }) => roles.some((role) => vitalStages.get(role)?.includes(stage)));
  const halted = (asked ? vital : troubles).filter(({ isHalt }) => isHalt);
  if (halted.length > 0) return unready("stage-halted", `Halted: ${names(halted)}. See the log.`);
  if (vital.length > 0) return unready(STORE_UNAVAILABLE, `Waiting for a store: ${names(vital)}. See the log.`);
  return undefined;
}
