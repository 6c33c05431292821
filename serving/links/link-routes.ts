import { z } from "zod";
import { actsFor } from "../../core/access/api-keys.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest } from "../../core/errors.ts";
import { DEFAULT_ALIAS_LENGTH, MAX_ALIAS_LENGTH, MAX_LINKS_PER_REQUEST } from "../../core/limits.ts";
import { COUNT, named, SUBJECT, TEXT, TIME } from "../../core/shapes.ts";
import { bareName, storedName } from "../../schemas/access/workspace-names.ts";
import type { WholeLink } from "../../schemas/links/link.ts";
import { keyOfLink, subjectOfLink } from "../../schemas/links/link-names.ts";
import { DECIDED_TOKEN, encodeToken } from "../../schemas/log/token.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { idempotentSeed, seedOf } from "../http/idempotency.ts";
import { jsonBody, jsonBodyOrItems } from "../http/json-body.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { list, paging } from "../http/paging.ts";
import { AllRejected } from "../http/problems.ts";
import { HOST, NAME_OR_NONE, oneOf, REJECTED, repeated, WRITTEN, wholeNumber } from "../http/shapes.ts";
import { stored } from "../http/stored-names.ts";
import { createLinks } from "./create-links.ts";
import { byField, LINK_FIELDS, SHOWN_SETTINGS, shownSettings } from "./link-fields.ts";
import { shortUrl } from "./link-policy.ts";
import { isCursor, listLinks } from "./list-links.ts";
import { deleteLink, type LinkAddress, readLink, updateLink } from "./own-link.ts";
import { QR_FORMATS, QR_PIXELS, qrPng, qrSvg } from "./qr-code.ts";
import { findSite } from "./sites.ts";

const LIMIT = {
  most: MAX_LINKS_PER_REQUEST,
  refusal: new BadRequest("too-many-links", `A request holds at most ${MAX_LINKS_PER_REQUEST} links.`),
};

const operation = operationsOf("Links");

const CHANGES = z.strictObject(byField(({ given }) => given.optional()));
const ALIAS = TEXT.max(MAX_ALIAS_LENGTH)
  .nullish()
  .describe(
    `Letters, digits, _, - and dots: up to ${DEFAULT_ALIAS_LENGTH}, or as the domain allows. Default: a random key.`,
  );
const OWN_BY_DEFAULT = "One of the workspace's domains. Default: the installation's own.";
const NEW_LINK = named(
  "NewLink",
  CHANGES.extend({ url: LINK_FIELDS.url.given, alias: ALIAS, domain: TEXT.nullish().describe(OWN_BY_DEFAULT) }),
);
const ON_DOMAIN = { domain: HOST.optional().describe(OWN_BY_DEFAULT) };

const SHOWN = {
  key: TEXT,
  domain: TEXT.nullable().describe("Null for the installation's own"),
  shortUrl: TEXT,
  subject: SUBJECT.describe("Its visits are this subject's clicks"),
  ...SHOWN_SETTINGS,
  owner: TEXT,
  createdAt: TIME,
};
const LINK = named("Link", z.object(SHOWN));
const WRITTEN_LINK = z.object({ ...SHOWN, ...WRITTEN });

const OF_LINK = { params: { key: TEXT }, errors: [404, 410] };
const ALREADY_SEEN = {
  after: TEXT.optional().describe("A write's token. A link's write is seen once it is answered."),
};

const CREATE = operation({
  id: "createLinks",
  summary: "Create one link, or an array of them",
  scopes: ["links"],
  ownBody: { shape: z.union([NEW_LINK, z.array(NEW_LINK).min(1).max(MAX_LINKS_PER_REQUEST)]) },
  takesKey: true,
  status: 201,
  answer: z.union([
    WRITTEN_LINK,
    z.object({ items: z.array(z.object({ index: COUNT, ...SHOWN })), rejected: REJECTED, ...WRITTEN }),
  ]),
  errors: [409, 410, 422],
});

const LIST = operation({
  id: "listLinks",
  summary: "A user's active links, newest first",
  scopes: ["links", "read"],
  query: {
    owner: stored(NAME_OR_NONE.describe("For administrators. Default: the key's user.")),
    q: NAME_OR_NONE.describe("Words that must all occur in the key, domain, URL, title or tags"),
    domain: HOST.optional().describe("Default: all"),
    tag: repeated(z.array(TEXT)).optional(),
    ...paging((text) => (isCursor(text) ? text : undefined)),
    ...ALREADY_SEEN,
  },
  answer: list(LINK),
});

const GET = operation({
  id: "getLink",
  summary: "One link",
  scopes: ["links", "read"],
  query: { ...ON_DOMAIN, ...ALREADY_SEEN },
  answer: LINK,
  ...OF_LINK,
});

const EDIT = operation({
  id: "editLink",
  summary: "Replace the fields that are given",
  scopes: ["links"],
  query: ON_DOMAIN,
  ownBody: { shape: CHANGES },
  takesKey: true,
  answer: WRITTEN_LINK,
  ...OF_LINK,
});

const DELETE = operation({
  id: "deleteLink",
  summary: "Delete a link",
  scopes: ["links"],
  query: ON_DOMAIN,
  answer: z.object(WRITTEN),
  ...OF_LINK,
});

const GET_QR = operation({
  id: "getQrCode",
  summary: "The short URL as a QR code",
  scopes: ["links", "read"],
  query: {
    format: oneOf(QR_FORMATS).default("svg"),
    size: wholeNumber(QR_PIXELS.least, QR_PIXELS.most).default(QR_PIXELS.usual).describe("In pixels"),
    ...ON_DOMAIN,
    ...ALREADY_SEEN,
  },
  answer: ["image/svg+xml", "image/png"],
  ...OF_LINK,
});

function addressIn({ params, query }: { params: { key: string }; query: Pick<LinkAddress, "domain"> }): LinkAddress {
  return { key: params.key, domain: query.domain };
}

export function linkRoutes(app: App, ports: ApiPorts): void {
  function shown(link: WholeLink) {
    const { domain = null, owner, createdAt, settings } = link;
    const names = {
      key: keyOfLink(link),
      domain,
      shortUrl: shortUrl(ports.policy, link),
      subject: bareName(subjectOfLink(link)),
    };
    return { ...names, ...shownSettings(settings), owner: bareName(owner), createdAt: isoTime(createdAt) };
  }

  app.post("/links", CREATE, async (request) => {
    const body = await jsonBodyOrItems(request, LIMIT);
    const inputs = Array.isArray(body) ? body : [body];
    const retry = { seed: seedOf(request), isRetriable: idempotentSeed(request) !== undefined };
    const created = await createLinks(ports, { apiKey: request.apiKey, ...retry, inputs });
    const [outcomes, token] = [created.outcomes, encodeToken(created.token)];
    if (!Array.isArray(body)) {
      const link = outcomes[0] as WholeLink | BadRequest;
      if (link instanceof BadRequest) throw link;
      return { ...shown(link), token };
    }
    const items = outcomes.flatMap((each, index) => (each instanceof BadRequest ? [] : [{ index, ...shown(each) }]));
    const rejected = outcomes.flatMap((each, index) =>
      each instanceof BadRequest ? [{ index, code: each.code, message: each.message }] : [],
    );
    if (items.length > 0) return { items, rejected, token };
    const detail = rejected[0] ? `No link was made. The first: ${rejected[0].message}` : "The array has no links.";
    throw new AllRejected("no-valid-link", detail, { items, rejected });
  });

  app.get("/links", LIST, async ({ apiKey, query }) => {
    const { workspace, user } = apiKey;
    const { owner = storedName(workspace, user), q: search = "", tag: tags = [], domain, limit, cursor } = query;
    const place = domain === undefined ? undefined : (findSite(ports, workspace, domain) ?? { workspace, domain });
    if (!actsFor(apiKey, owner)) {
      throw new BadRequest("missing-scope", "Listing another user's links needs a key with the scope admin.");
    }
    const { items, next } = await listLinks(ports, { owner, place, search, tags, limit, cursor });
    return { items: items.map(shown), next };
  });

  app.get("/links/:key", GET, async (request) => shown(await readLink(ports, request.apiKey, addressIn(request))));

  app.patch("/links/:key", EDIT, async (request) => {
    const edit = { seed: seedOf(request), input: jsonBody(request) };
    return { ...shown(await updateLink(ports, request.apiKey, addressIn(request), edit)), token: DECIDED_TOKEN };
  });

  app.delete("/links/:key", DELETE, async (request) => {
    await deleteLink(ports, request.apiKey, addressIn(request));
    return { token: DECIDED_TOKEN };
  });

  app.get("/links/:key/qr", GET_QR, async (request, reply) => {
    const { format, size } = request.query;
    const url = shortUrl(ports.policy, await readLink(ports, request.apiKey, addressIn(request)));
    return format === "svg"
      ? reply.type("image/svg+xml").send(await qrSvg(url, size))
      : reply.type("image/png").send(qrPng(url, size));
  });
}
