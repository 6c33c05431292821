import { z } from "zod";
import { STORE_UNAVAILABLE } from "../../core/errors.ts";
import type { Health, Trouble } from "../../core/ports/health.ts";
import { TEXT } from "../../core/shapes.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { type Problem, sendProblem } from "../http/problems.ts";
import { repeated } from "../http/shapes.ts";
import type { Gauges } from "./gauges.ts";

export interface HealthPorts {
  health: Health;
  gauges: Gauges;
}

const operation = operationsOf("Health");

const OK = z.object({ ok: z.literal(true) });

const HEALTH = operation({ id: "getHealth", summary: "Whether the process runs", scopes: [], answer: OK });
const METRICS = operation({ id: "getMetrics", summary: "Metrics for Prometheus", scopes: [], answer: ["text/plain"] });

const READINESS = operation({
  id: "getReadiness",
  summary: "Whether the process can do its work",
  scopes: [],
  query: {
    role: repeated(z.array(TEXT)).optional().describe("Default: api if the process has it, or else all of its roles"),
  },
  answer: OK.extend({ degraded: z.array(TEXT).optional().describe("Stages that wait for a store") }),
});

/** These take no key, so they name stages and codes and never a server. Add them first, and every route is counted. */
export function healthRoutes(app: App, { health, gauges }: HealthPorts): void {
  app.addHook("onResponse", (request, reply, done) => {
    gauges.countRequest(request.method, request.routeOptions.url, reply.statusCode, reply.elapsedTime);
    done();
  });

  app.get("/healthz", HEALTH, async () => ({ ok: true as const }));
  app.get("/readyz", READINESS, async ({ query }, reply) => {
    const troubles = health.troubles();
    const problem = unreadiness(health, troubles, query.role?.length ? query.role : undefined);
    if (problem) return void sendProblem(reply, problem);
    return { ok: true as const, ...(troubles.length > 0 && { degraded: troubles.map(({ name }) => name) }) };
  });
  app.get("/metrics", METRICS, async (_request, reply) => reply.type(gauges.contentType).send(await gauges.text()));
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
