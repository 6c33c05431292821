import { z } from "zod";
import * as limits from "../../../core/limits.ts";
import { QR_FORMATS, QR_PIXELS } from "../../links/qr-code.ts";
import type { Operations } from "../operation.ts";
import {
  COUNT,
  IDENTIFIER,
  list,
  NAME_OR_NONE,
  named,
  PAGING,
  REJECTED,
  SUBJECT,
  TEXT,
  TIME,
  WRITTEN,
} from "../shapes.ts";

const SETTINGS = z.strictObject({
  url: TEXT.max(limits.MAX_URL_BYTES).meta({ description: "An http or https URL", examples: ["https://example.com/"] }),
  title: TEXT.max(limits.MAX_TITLE_LENGTH).nullish(),
  tags: z.array(IDENTIFIER).max(limits.MAX_TAGS).nullish(),
  expiresAt: z.union([TIME, z.number()]).nullish().describe("In the future. Null is never."),
  viewers: z.array(IDENTIFIER).max(limits.MAX_VIEWERS).nullish().describe("Makes the link private"),
  forwardQuery: z.boolean().optional().describe("Whether a visitor's query is added to the target"),
});
const ALIAS = TEXT.max(limits.MAX_ALIAS_LENGTH).regex(/^[A-Za-z0-9_-]+$/);
const NEW_LINK = named("NewLink", SETTINGS.extend({ alias: ALIAS.nullish() }));

const SHOWN = {
  key: TEXT,
  shortUrl: TEXT,
  subject: SUBJECT,
  url: TEXT,
  title: TEXT.nullable(),
  tags: z.array(TEXT),
  expiresAt: TIME.nullable(),
  viewers: z.array(TEXT).nullable(),
  forwardQuery: z.boolean(),
  owner: TEXT,
  createdAt: TIME,
};
const LINK = named("Link", z.object(SHOWN));
const WRITTEN_LINK = z.object({ ...SHOWN, ...WRITTEN });
const NOT_THERE = [404, 410];

const ALREADY_SEEN = {
  after: TEXT.optional().describe("A write's token. A link's write is seen once it is answered."),
};

export const LINKS: Operations = {
  "POST /v1/links": {
    id: "createLinks",
    summary: "Create one link, or an array of them",
    body: z.union([NEW_LINK, z.array(NEW_LINK).min(1).max(limits.MAX_LINKS_PER_REQUEST)]),
    takesKey: true,
    status: 201,
    answer: z.union([
      WRITTEN_LINK,
      z.object({ items: z.array(z.object({ index: COUNT, ...SHOWN })), rejected: REJECTED, ...WRITTEN }),
    ]),
    errors: [409, 410, 422],
  },
  "GET /v1/links": {
    id: "listLinks",
    summary: "A user's links, newest first",
    query: {
      owner: NAME_OR_NONE.describe("Default: the key's user"),
      q: NAME_OR_NONE.describe("Text to look for"),
      tag: z.array(TEXT).optional(),
      ...PAGING,
      ...ALREADY_SEEN,
    },
    answer: list(LINK),
  },
  "GET /v1/links/:key": { id: "getLink", summary: "One link", query: ALREADY_SEEN, answer: LINK, errors: NOT_THERE },
  "PATCH /v1/links/:key": {
    id: "editLink",
    summary: "Replace the fields that are given",
    body: SETTINGS.partial(),
    takesKey: true,
    answer: WRITTEN_LINK,
    errors: NOT_THERE,
  },
  "DELETE /v1/links/:key": { id: "deleteLink", summary: "Delete a link", answer: z.object(WRITTEN), errors: NOT_THERE },
  "GET /v1/links/:key/qr": {
    id: "getQrCode",
    summary: "The short URL as a QR code",
    query: {
      format: z.enum(QR_FORMATS).default("svg"),
      size: z.int().min(QR_PIXELS.least).max(QR_PIXELS.most).default(QR_PIXELS.usual).describe("In pixels"),
      ...ALREADY_SEEN,
    },
    answer: ["image/svg+xml", "image/png"],
    errors: NOT_THERE,
  },
  "GET /:key": {
    id: "visit",
    summary: "Redirect to the link's target, and count the click",
    status: 302,
    answer: [],
    errors: [401, 403, ...NOT_THERE, 414],
  },
};
