import type { FastifyInstance } from "fastify";
import type { ApiKey } from "../../core/access/api-keys.ts";
import { unlessOutage } from "../../core/errors.ts";
import { inTurns } from "../../core/waiting.ts";
import { type ParsedEvent, parseEvent, rejection } from "../../producers/events/parse-event.ts";
import { needs } from "../access/admit.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { seedOfWrite } from "../http/idempotency.ts";
import { sendProblem } from "../http/problems.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { type BodyItem, splitBody } from "./event-body.ts";
import { spoolEvents } from "./spool-events.ts";

export function eventRoutes(app: FastifyInstance, ports: ApiPorts): void {
  app.post<{ Body: string | undefined }>("/events", needs("events"), async (request, reply) => {
    const items = await inTurns(splitBody(request.body ?? ""), (item) => item);
    const said = items.map((item) => (item.kind === "json" ? item.value : null));
    // A retried request gives its events the same ids, so they are duplicates like any other.
    const idPrefix = (await seedOfWrite(request, said))?.toString("base64url", 0, 12);
    const parsed = await withoutForeign(ports, request.apiKey, await parseAll(ports, items));
    const rejected = parsed.flatMap((each, index) =>
      each.kind === "rejected" ? [{ index, code: each.code, message: each.message }] : [],
    );
    const events = parsed.flatMap((each, index) => {
      if (each.kind === "rejected") return [];
      if (idPrefix !== undefined) each.event.id ??= `${idPrefix}.${index}`;
      return [each];
    });
    if (events.length === 0) {
      const detail = rejected[0] ? `No event is valid. The first: ${rejected[0].message}` : "The array has no events.";
      return sendProblem(reply, { status: 400, code: "no-valid-event", detail, accepted: 0, rejected });
    }
    return reply.code(202).send({ accepted: events.length, rejected, token: await spoolEvents(ports, events) });
  });
}

async function parseAll({ directory, now }: ApiPorts, items: BodyItem[]): Promise<ParsedEvent[]> {
  const parse = (): Promise<ParsedEvent[]> => {
    const rules = { types: directory.types, now: now() };
    return inTurns(items, (item) => (item.kind === "rejected" ? item : parseEvent(item.value, rules)));
  };
  const { types } = directory;
  const parsed = await parse();
  if (!parsed.some((each) => each.kind === "rejected" && each.code === "unknown-type")) return parsed;
  // The metric may have been declared a moment ago.
  await unlessOutage(directory.refresh());
  return directory.types === types ? parsed : parse();
}

async function withoutForeign({ links }: ApiPorts, apiKey: ApiKey, parsed: ParsedEvent[]): Promise<ParsedEvent[]> {
  const subjects = [...new Set(parsed.flatMap((each) => (each.kind === "event" ? each.event.subject : [])))];
  const verdicts = await Promise.all(subjects.map((subject) => isForeign(links, apiKey, subject)));
  const foreign = new Set(subjects.filter((_, index) => verdicts[index]));
  return parsed.map((each) =>
    each.kind === "event" && foreign.has(each.event.subject)
      ? rejection("not-your-link", "subject is another user's link")
      : each,
  );
}
