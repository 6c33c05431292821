import type { IncomingMessage, ServerResponse } from "node:http";
import { BadRequest } from "../../core/errors.ts";
import { MAX_URL_BYTES } from "../../core/limits.ts";
import { isReserved } from "../../core/links/link-keys.ts";
import { isActive } from "../../core/links/link-rules.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { isPrefetch, PURPOSE_HEADERS } from "../../producers/events/prefetch.ts";
import type { ClickQueue } from "../../producers/spool/click-queue.ts";
import type { Link, LinkSettings } from "../../schemas/links/link.ts";
import { nameProblem } from "../../schemas/text.ts";
import type { Gauges } from "../health/gauges.ts";
import { problemOf } from "../http/problems.ts";
import { linkEnded, NO_SUCH_LINK } from "../links/link-errors.ts";
import type { LinkPolicy } from "../links/link-policy.ts";
import type { LinkResolver } from "../links/link-resolver.ts";
import { type ClickPorts, clickOf } from "./click.ts";
import { nearMisses } from "./near-misses.ts";
import { viewerOf, withoutToken } from "./viewer-token.ts";
import { visitorReply } from "./visitor-page.ts";

export interface EdgePorts extends ClickPorts {
  links: LinkResolver;
  policy: LinkPolicy;
  clicks: ClickQueue;
  gauges: Gauges;
  logger: Logger;
}

/** A key or none, then perhaps a slash and a query. A proxy may put the origin first. An imported key may have slashes. */
const SHORT_URL = /^(?:https?:\/\/[^/?#]+)?\/(?:(([^/?#]+)(?:\/[^/?#]+)*)\/?)?(?:\?([^#]*))?$/;
const NO_SUCH_ROUTE = new BadRequest("no-such-route", "No route or short link has this path.");
/** A browser keeps a prefetch that succeeds, whatever its headers say, and would not come back for the click. */
const PREFETCH = new BadRequest(
  "prefetch-refused",
  "A short link is followed when it is clicked, and not ahead of that.",
);
/** Relative, so that it holds behind a proxy that adds a path. */
const DASHBOARD = "dashboard/";
const NO_STORE = "no-store";

/** Takes the request and gives true if it is for a short URL. This runs ahead of the router, and of all its hooks. */
export function serveShortUrl(ports: EdgePorts, request: IncomingMessage, response: ServerResponse): boolean {
  const parts = request.method === "GET" || request.method === "HEAD" ? SHORT_URL.exec(request.url ?? "") : null;
  const [, path = "", firstSegment = "", query = ""] = parts ?? [];
  if (!parts || isReserved(firstSegment)) return false;
  follow(ports, request, path, query).then(
    (location) => {
      response.writeHead(302, ["location", location, "cache-control", NO_STORE, "content-length", "0"]).end();
      ports.gauges.countVisit(302);
    },
    (error) => {
      const { status, headers, body } = visitorReply(request, problemOf(error, ports.logger));
      response.writeHead(status, { ...headers, "cache-control": NO_STORE }).end(body);
      ports.gauges.countVisit(status);
    },
  );
  return true;
}

/** Where the visitor goes. A click is in the spool by the time this resolves. */
async function follow(ports: EdgePorts, request: IncomingMessage, path: string, query: string): Promise<string> {
  const { links, policy, now } = ports;
  if (path === "") return policy.homeUrl ?? DASHBOARD;
  if (PURPOSE_HEADERS.some((name) => isPrefetch(request.headers[name]))) throw PREFETCH;
  const key = keyOf(path);
  const link = links.recall(key) ?? (await findLink(links, key));
  if (link === undefined && key.includes("/")) throw NO_SUCH_ROUTE;
  if (link === undefined) return policy.homeUrl ?? Promise.reject(NO_SUCH_LINK);
  if (!isActive(link, now())) throw linkEnded(link, now());

  const { viewers } = link.settings;
  if (viewers !== null) {
    const viewer = policy.viewerSecret && (await viewerOf(request, query, policy.viewerSecret, now()));
    if (viewer === undefined || !viewers.includes(viewer)) {
      throw new BadRequest("private-link", "This link is private. Open it from the application that shared it.");
    }
  }
  const location = locationOf(link.settings, query);
  if (request.method !== "HEAD") await ports.clicks.add(clickOf(ports, request, link.key));
  return location;
}

async function findLink(links: LinkResolver, key: string): Promise<Link | undefined> {
  const exact = nameProblem(key) ? undefined : await links.resolve(key);
  return exact ?? (await Promise.all(nearMisses(key).map((each) => links.resolve(each)))).find(Boolean);
}

/** Empty, and so unknown, if its escapes are broken. */
function keyOf(path: string): string {
  try {
    return path.includes("%") ? decodeURIComponent(path) : path;
  } catch {
    return "";
  }
}

/** The visitor's query follows the target's own, as the very text that came. */
function locationOf({ url, forwardQuery }: LinkSettings, query: string): string {
  const forwarded = forwardQuery ? withoutToken(query) : "";
  if (forwarded === "") return url;
  if (forwarded.length > MAX_URL_BYTES) {
    throw new BadRequest("query-too-long", `A forwarded query is at most ${MAX_URL_BYTES} bytes.`);
  }
  const end = url.includes("#") ? url.indexOf("#") : url.length;
  const head = url.slice(0, end);
  const joint = head.indexOf("?") < 0 ? "?" : head.indexOf("?") === end - 1 ? "" : "&";
  return `${head}${joint}${forwarded}${url.slice(end)}`;
}
