import files from "@fastify/static";
import type { FastifyInstance } from "fastify";
import { pagePolicy } from "../http/page-policy.ts";
import { BUNDLE_FOLDER } from "./bundle-folder.ts";

const POLICY = pagePolicy({
  // A QR code is fetched with the key, which an image cannot send.
  "img-src": "'self' blob:",
  // The browser then refuses to parse any string as markup, whatever the script does.
  "require-trusted-types-for": "'script'",
  "trusted-types": "'none'",
});

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  // The names stay the same from one version to the next.
  "cache-control": "no-cache",
  vary: "accept-encoding",
};

/** The page holds no data and needs no key. It gets everything from `/v1`. */
export async function dashboardRoutes(app: FastifyInstance): Promise<void> {
  app.addHook("onRequest", async (_request, reply) => void reply.headers(HEADERS));
  await app.register(files, {
    root: BUNDLE_FOLDER,
    prefix: "/dashboard/",
    wildcard: false,
    globIgnore: ["*.gz"],
    preCompressed: true,
    cacheControl: false,
  });
  // Relative, so that it holds behind a proxy that adds a path.
  app.get("/dashboard", (_request, reply) => reply.redirect("dashboard/"));
  app.get("/favicon.ico", (_request, reply) => reply.sendFile("icon.svg"));
}
