import { createHash } from "node:crypto";
import type { FastifyInstance } from "fastify";
import type { Scope } from "../../schemas/command.ts";
import { scopesOf } from "../access/admit.ts";
import { apiDocument } from "./document.ts";
import { referencePage, STYLE } from "./reference-page.ts";

const POLICY = `default-src 'none'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`;

/** Add these before the routes under `prefix`, which they then describe. They need no key. */
export function referenceRoutes(app: FastifyInstance, prefix: string): void {
  const scopes = new Map<string, Scope[]>();
  app.addHook("onRoute", ({ method, url, config }) => {
    if (method !== "HEAD" && url.startsWith(`${prefix}/`)) scopes.set(`${method} ${url}`, scopesOf(config));
  });

  let texts: { json: string; page: string } | undefined;
  function written(): NonNullable<typeof texts> {
    if (texts) return texts;
    const document = apiDocument(scopes);
    texts = { json: JSON.stringify(document), page: referencePage(document) };
    return texts;
  }

  app.get("/openapi.json", (_request, reply) => reply.type("application/json").send(written().json));
  app.get("/docs", (_request, reply) =>
    reply.type("text/html; charset=utf-8").header("content-security-policy", POLICY).send(written().page),
  );
}
