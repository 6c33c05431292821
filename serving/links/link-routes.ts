import type { FastifyInstance } from "fastify";
import { actsFor } from "../../core/access/api-keys.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_LINKS_PER_REQUEST } from "../../core/limits.ts";
import { linkSubject, type WholeLink } from "../../schemas/links/link.ts";
import { DECIDED_TOKEN, encodeToken } from "../../schemas/log/token.ts";
import { needs } from "../access/admit.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { idempotentSeed, seedOf } from "../http/idempotency.ts";
import { jsonBody, jsonBodyOrItems } from "../http/json-body.ts";
import { Parameters, type Query } from "../http/parameters.ts";
import { sendProblem } from "../http/problems.ts";
import { createLinks } from "./create-links.ts";
import { shortUrl } from "./link-policy.ts";
import { isCursor, listLinks } from "./list-links.ts";
import { deleteLink, readLink, updateLink } from "./own-link.ts";
import { QR_FORMATS, QR_PIXELS, qrPng, qrSvg } from "./qr-code.ts";

type OfLink = { Params: { key: string }; Querystring: Query };

const LIMIT = {
  most: MAX_LINKS_PER_REQUEST,
  refusal: new BadRequest("too-many-links", `A request holds at most ${MAX_LINKS_PER_REQUEST} links.`),
};

export function linkRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const [reads, writes] = [needs("links", "read"), needs("links")];

  function shown({ key, owner, createdAt, settings }: WholeLink) {
    const names = { key, shortUrl: shortUrl(ports.policy, key), subject: linkSubject(key) };
    return { ...names, ...settings, expiresAt: isoTime(settings.expiresAt), owner, createdAt: isoTime(createdAt) };
  }

  app.post("/links", writes, async (request, reply) => {
    const body = await jsonBodyOrItems(request, LIMIT);
    const inputs = Array.isArray(body) ? body : [body];
    const retry = { seed: seedOf(request), isRetriable: idempotentSeed(request) !== undefined };
    const created = await createLinks(ports, { apiKey: request.apiKey, ...retry, inputs });
    const [outcomes, token] = [created.outcomes, encodeToken(created.token)];
    if (!Array.isArray(body)) {
      const link = outcomes[0] as WholeLink | BadRequest;
      if (link instanceof BadRequest) throw link;
      return reply.code(201).send({ ...shown(link), token });
    }
    const items = outcomes.flatMap((each, index) => (each instanceof BadRequest ? [] : [{ index, ...shown(each) }]));
    const rejected = outcomes.flatMap((each, index) =>
      each instanceof BadRequest ? [{ index, code: each.code, message: each.message }] : [],
    );
    if (items.length > 0) return reply.code(201).send({ items, rejected, token });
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
    const { items, next } = await listLinks(ports, { ...filter, limit: query.limit(), cursor: query.cursor(isCursor) });
    return { items: items.map(shown), next };
  });

  app.get<OfLink>("/links/:key", reads, async ({ apiKey, params }) => shown(await readLink(ports, apiKey, params.key)));

  app.patch<OfLink>("/links/:key", writes, async (request) => {
    const edit = { seed: seedOf(request), input: jsonBody(request) };
    return { ...shown(await updateLink(ports, request.apiKey, request.params.key, edit)), token: DECIDED_TOKEN };
  });

  app.delete<OfLink>("/links/:key", writes, async ({ apiKey, params }) => {
    await deleteLink(ports, apiKey, params.key);
    return { token: DECIDED_TOKEN };
  });

  app.get<OfLink>("/links/:key/qr", reads, async (request, reply) => {
    const query = new Parameters(request.query);
    const format = query.oneOf("format", QR_FORMATS, "svg");
    const width = query.integer("size", QR_PIXELS.least, QR_PIXELS.most) ?? QR_PIXELS.usual;
    const url = shortUrl(ports.policy, (await readLink(ports, request.apiKey, request.params.key)).key);
    return format === "svg"
      ? reply.type("image/svg+xml").send(await qrSvg(url, width))
      : reply.type("image/png").send(qrPng(url, width));
  });
}
