import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { FastifyInstance, RouteHandlerMethod } from "fastify";
import { BUNDLE_FOLDER } from "./bundle-folder.ts";

const PAGE = "index.html";
const ICON = "icon.svg";
const TYPES = {
  [PAGE]: "text/html",
  "main.js": "text/javascript",
  "main.css": "text/css",
  [ICON]: "image/svg+xml",
  "licences.txt": "text/plain",
};

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  // A QR code is fetched with the key, which an image cannot send.
  "img-src 'self' blob:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses to parse any string as markup, whatever the script does.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  // The names stay the same from one version to the next.
  "cache-control": "no-cache",
  vary: "accept-encoding",
};

interface Asset {
  plain: Buffer;
  zipped: Buffer;
  etag: string;
}

/** The page holds no data and needs no key. It gets everything from `/v1`. */
export function dashboardRoutes(app: FastifyInstance): void {
  // Relative, so that it holds behind a proxy that adds a path.
  app.get("/dashboard", (_request, reply) => reply.redirect("dashboard/"));

  for (const [name, type] of Object.entries(TYPES)) {
    let asset: Asset | undefined;
    const send: RouteHandlerMethod = async ({ headers }, reply) => {
      asset ??= await readAsset(name);
      reply.headers({ ...HEADERS, etag: asset.etag });
      if (headers["if-none-match"]?.includes(asset.etag)) return reply.code(304).send();
      reply.type(`${type}; charset=utf-8`);
      const takesGzip = /\bgzip\b(?!\s*;\s*q=0(?![.\d]*[1-9]))/.test(String(headers["accept-encoding"]));
      return takesGzip ? reply.header("content-encoding", "gzip").send(asset.zipped) : reply.send(asset.plain);
    };
    app.get(`/dashboard/${name === PAGE ? "" : name}`, send);
    if (name === ICON) app.get("/favicon.ico", send);
  }
}

async function readAsset(name: string): Promise<Asset> {
  const plain = await readFile(join(BUNDLE_FOLDER, name));
  const etag = `W/"${createHash("sha256").update(plain).digest("base64url")}"`;
  return { plain, zipped: await promisify(gzip)(plain), etag };
}
