import type { FastifyInstance } from "fastify";
import { pagePolicy } from "../http/page-policy.ts";

/** The viewer writes styles inline. */
const POLICY = pagePolicy({ "style-src": "'self' 'unsafe-inline'", "img-src": "'self' data: blob:" });

/** Its files are built and served with the dashboard's. The paths are relative, for a proxy that adds one. */
const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>API reference · Tallyhouse</title>
<link rel="icon" href="dashboard/icon.svg">
<link rel="stylesheet" href="dashboard/reference.css">
<script type="module" src="dashboard/reference.js"></script>
<noscript>The reference needs JavaScript. It is made of <a href="openapi.json">openapi.json</a>.</noscript>
</html>`;

/** They need no key. The document's libraries are loaded when it is first asked for. */
export function referenceRoutes(app: FastifyInstance): void {
  let json: Promise<string> | undefined;
  app.get("/openapi.json", async (_request, reply) => {
    json ??= import("./document.ts").then(async ({ apiDocument }) => JSON.stringify(await apiDocument()));
    return reply.type("application/json").send(await json);
  });
  app.get("/docs", (_request, reply) =>
    reply.type("text/html; charset=utf-8").header("content-security-policy", POLICY).send(PAGE),
  );
}
