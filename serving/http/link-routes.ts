import type { FastifyInstance, FastifyRequest } from "fastify";
import QRCode from "qrcode";
import { actsFor } from "../../core/api-keys.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_LINKS_PER_REQUEST } from "../../core/limits.ts";
import { linkSubject, type WholeLink } from "../../schemas/link.ts";
import { deleteLink, readLink, updateLink } from "../links/change-link.ts";
import { createLinks } from "../links/create-links.ts";
import { shortUrl } from "../links/link-policy.ts";
import { CURSOR, listLinks } from "../links/list-links.ts";
import { type LinkDraft, parseLinkChanges, parseLinkDraft } from "../links/parse-link.ts";
import { needs } from "./access.ts";
import type { ApiPorts } from "./api-ports.ts";
import { Parameters, type Query } from "./parameters.ts";
import { sendProblem } from "./problems.ts";
import { DECIDED_TOKEN, jsonBody, seedOf } from "./writes.ts";

/** Drawing a PNG holds up the process, for longer the more pixels it has. */
const QR_PIXELS = { least: 128, usual: 256, most: 1024 };

type OfLink = { Params: { key: string }; Querystring: Query };

export function linkRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const [reads, writes] = [needs("links", "read"), needs("links")];

  function shown({ key, owner, createdAt, settings }: WholeLink) {
    const iso = (time: number | null): string | null => (time === null ? null : new Date(time).toISOString());
    const names = { key, shortUrl: shortUrl(ports.policy, key), subject: linkSubject(key) };
    return { ...names, ...settings, expiresAt: iso(settings.expiresAt), owner, createdAt: iso(createdAt) };
  }

  app.post("/links", writes, async (request, reply) => {
    const body = jsonBody(request);
    const outcomes = await create(ports, request, Array.isArray(body) ? body : [body]);
    if (!Array.isArray(body)) {
      const link = outcomes[0] as WholeLink | BadRequest;
      if (link instanceof BadRequest) throw link;
      return reply.code(201).send({ ...shown(link), token: DECIDED_TOKEN });
    }
    const items = outcomes.flatMap((each, index) => (each instanceof BadRequest ? [] : [{ index, ...shown(each) }]));
    const rejected = outcomes.flatMap((each, index) =>
      each instanceof BadRequest ? [{ index, code: each.code, message: each.message }] : [],
    );
    if (items.length > 0) return reply.code(201).send({ items, rejected, token: DECIDED_TOKEN });
    const detail = rejected[0] ? `No link was made. The first: ${rejected[0].message}` : "The array has no links.";
    return sendProblem(reply, { status: 400, code: "no-valid-link", detail, items, rejected });
  });

  app.get<{ Querystring: Query }>("/links", reads, async (request) => {
    const query = new Parameters(request.query);
    const owner = query.name("owner") ?? request.apiKey.user;
    if (!actsFor(request.apiKey, owner)) {
      throw new BadRequest("missing-scope", "Listing another user's links needs a key with the scope admin.");
    }
    const filter = { owner, search: query.name("q") ?? "", tags: query.all("tag") };
    const { items, next } = await listLinks(ports, { ...filter, limit: query.limit(), cursor: query.cursor(CURSOR) });
    return { items: items.map(shown), next };
  });

  app.get<OfLink>("/links/:key", reads, async ({ apiKey, params }) => shown(await readLink(ports, apiKey, params.key)));

  app.patch<OfLink>("/links/:key", writes, async (request) => {
    const changes = parseLinkChanges(jsonBody(request), { policy: ports.policy, now: ports.now() });
    return { ...shown(await updateLink(ports, request.apiKey, request.params.key, changes)), token: DECIDED_TOKEN };
  });

  app.delete<OfLink>("/links/:key", writes, async ({ apiKey, params }) => {
    await deleteLink(ports, apiKey, params.key);
    return { token: DECIDED_TOKEN };
  });

  app.get<OfLink>("/links/:key/qr", reads, async (request, reply) => {
    const query = new Parameters(request.query);
    const format = query.oneOf("format", ["svg", "png"], "svg");
    const width = query.integer("size", QR_PIXELS.least, QR_PIXELS.most) ?? QR_PIXELS.usual;
    const url = shortUrl(ports.policy, (await readLink(ports, request.apiKey, request.params.key)).key);
    return format === "svg"
      ? reply.type("image/svg+xml").send(await QRCode.toString(url, { type: "svg", width }))
      : reply.type("image/png").send(await QRCode.toBuffer(url, { width }));
  });
}

/** An outcome for each input. A bad one is refused alone. */
async function create(
  ports: ApiPorts,
  request: FastifyRequest,
  inputs: unknown[],
): Promise<(WholeLink | BadRequest)[]> {
  if (inputs.length > MAX_LINKS_PER_REQUEST) {
    const message = `A request holds at most ${MAX_LINKS_PER_REQUEST} links, not ${inputs.length}.`;
    throw new BadRequest("too-many-links", message);
  }
  const rules = { policy: ports.policy, now: ports.now() };
  const drafts = new Map<number, LinkDraft>();
  const outcomes: (WholeLink | BadRequest)[] = [];
  for (const [index, input] of inputs.entries()) {
    try {
      drafts.set(index, parseLinkDraft(input, rules));
    } catch (error) {
      if (!(error instanceof BadRequest)) throw error;
      outcomes[index] = error;
    }
  }
  const creation = { apiKey: request.apiKey, seed: seedOf(request), drafts };
  for (const [index, outcome] of await createLinks(ports, creation)) outcomes[index] = outcome;
  return outcomes;
}
