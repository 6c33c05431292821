import { createHash } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { referencePage, STYLE } from "./reference-page.ts";

const POLICY = `default-src 'none'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`;

/** They need no key. The document's libraries are loaded when it is first asked for. */
export function referenceRoutes(app: FastifyInstance): void {
  let texts: Promise<{ json: string; page: string }> | undefined;
  const written = () =>
    (texts ??= import("./document.ts").then(async ({ apiDocument }) => {
      const document = await apiDocument();
      return { json: JSON.stringify(document), page: referencePage(document) };
    }));

  app.get("/openapi.json", async (_request, reply) => reply.type("application/json").send((await written()).json));
  app.get("/docs", async (_request, reply) =>
    reply
      .type("text/html; charset=utf-8")
      .header("content-security-policy", POLICY)
      .send((await written()).page),
  );
}
