import type { FastifyInstance } from "fastify";
import pLimit from "p-limit";
import { Outage } from "../../core/errors.ts";
import type { Page } from "../../core/ports/auditor.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { idempotentSeed } from "../http/idempotency.ts";
import { checkedBody } from "../http/json-body.ts";
import { checkedSubject, Parameters, type Query } from "../http/parameters.ts";
import { type OfSubject, prepare } from "../http/read-request.ts";
import { DISMISSAL, ERASURE, RETRACTION, RETRY, RUN, UNDOING } from "../openapi/operations/audits.ts";

/** Each takes a share of the batch memory. Reads have a queue of their own, so that none waits behind an erasure. */
const MAX_READS_RUNNING = 2;
const MAX_WAITING = 20;

type Listing = { Querystring: Query };
type OfId = { Params: { id: string } };

function queue(running: number): <T>(task: () => Promise<T>) => Promise<T> {
  const limit = pLimit(running);
  return (task) =>
    limit.pendingCount < MAX_WAITING
      ? limit(task)
      : Promise.reject(new Outage("overloaded", "Too many requests are waiting for the archive."));
}

/** For administrators. Each answers when its work is done. */
export function auditRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const { auditor } = ports;
  const [read, change] = [queue(MAX_READS_RUNNING), queue(1)];

  async function page(query: Query, list: (page: Page) => Promise<object[]>): Promise<object> {
    const { skipped, limit } = new Parameters(query).page();
    const items = await read(() => list({ skipped, limit: limit + 1 }));
    return { items: items.slice(0, limit), next: items.length > limit ? String(skipped + limit) : null };
  }

  app.get<OfSubject>("/counts/:subject/explain", async (request) => {
    const subject = checkedSubject(request.params.subject);
    const asOf = new Parameters(request.query).time("asOf", ports.calendar.timeZone);
    await prepare(ports, request, [subject]);
    return read(() => auditor.explain(subject, asOf));
  });

  app.post("/retractions", async (request) => {
    const { timeout, ...asked } = checkedBody(request, RETRACTION);
    const id = idempotentSeed(request)?.toString("hex", 0, 10);
    return change(() => auditor.retract({ ...asked, id, author: request.apiKey.name, timeoutMs: timeout * 1000 }));
  });

  app.get<Listing>("/retractions", async ({ query }) =>
    new Parameters(query).pager()(await read(() => auditor.retractions())),
  );

  app.delete<OfId>("/retractions/:id", async (request) => {
    const { reason } = checkedBody(request, UNDOING, "optional");
    return change(() => auditor.undoRetraction(request.params.id, { author: request.apiKey.name, reason }));
  });

  // The id is in the body, and so stays out of the logs of proxies.
  app.post("/erasures", async (request) => {
    const { actor, trimLog } = checkedBody(request, ERASURE);
    return change(() => auditor.erase(actor, trimLog));
  });

  app.post("/runs", async (request) => {
    const { full } = checkedBody(request, RUN, "optional");
    return change(() => auditor.reconcile(full));
  });
  app.get<Listing>("/runs", async ({ query }) => page(query, (asked) => auditor.runs(asked)));
  app.get<OfId>("/runs/:id", async ({ params }) => read(() => auditor.run(params.id)));

  app.get<Listing>("/dead-letters", async ({ query }) => page(query, (asked) => auditor.deadLetters(asked)));
  app.post("/dead-letters/retry", async (request) => {
    const { ids } = checkedBody(request, RETRY, "optional");
    return change(() => auditor.retryDeadLetters(ids));
  });
  app.post("/dead-letters/dismiss", async (request) => {
    const { ids } = checkedBody(request, DISMISSAL);
    return change(() => auditor.dismissDeadLetters(ids));
  });
}
