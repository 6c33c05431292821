import { createHash } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { BadRequest, unlessOutage } from "../../core/errors.ts";
import { type ParsedEvent, parseEvent } from "../../producers/parse-event.ts";
import { nameProblem } from "../../schemas/text.ts";
import { encodeToken } from "../../schemas/token.ts";
import type { ApiPorts } from "./api-ports.ts";
import { type BodyItem, splitBody } from "./event-body.ts";
import { sendProblem } from "./problems.ts";

export function eventRoutes(app: FastifyInstance, ports: ApiPorts): void {
  app.post<{ Body: string | undefined }>("/events", async (request, reply) => {
    const idPrefix = idempotentPrefix(request);
    const parsed = await parseAll(ports, splitBody(request.body ?? ""));
    const rejected = parsed.flatMap((each, index) =>
      each.kind === "rejected" ? [{ index, code: each.code, message: each.message }] : [],
    );
    const events = parsed.flatMap((each, index) => {
      if (each.kind === "rejected") return [];
      if (idPrefix !== undefined) each.event.id ??= `${idPrefix}.${index}`;
      return [each.event];
    });
    if (events.length === 0) {
      const detail = rejected[0] ? `No event is valid. The first: ${rejected[0].message}` : "The array has no events.";
      return sendProblem(reply, { status: 400, code: "no-valid-event", detail, accepted: 0, rejected });
    }
    const { token } = await ports.producer.send(events);
    return reply.code(202).send({ accepted: events.length, rejected, token: encodeToken(token) });
  });
}

async function parseAll({ directory, now }: ApiPorts, items: BodyItem[]): Promise<ParsedEvent[]> {
  const parse = (): ParsedEvent[] => {
    const rules = { types: directory.types, now: now() };
    return items.map((item) => (item.kind === "rejected" ? item : parseEvent(item.value, rules)));
  };
  const { types } = directory;
  const parsed = parse();
  if (!parsed.some((each) => each.kind === "rejected" && each.code === "unknown-type")) return parsed;
  // The metric may have been declared a moment ago.
  await unlessOutage(directory.refresh());
  return directory.types === types ? parsed : parse();
}

/** A retried request gives its events the same ids, so they are duplicates like any other. */
function idempotentPrefix(request: FastifyRequest): string | undefined {
  const key = request.headers["idempotency-key"]?.toString();
  if (key === undefined) return undefined;
  const problem = nameProblem(key);
  if (problem) throw new BadRequest("invalid-header", `Idempotency-Key ${problem}.`);
  return createHash("sha256").update(`${request.apiKey.hash} ${key}`).digest("base64url").slice(0, 16);
}
