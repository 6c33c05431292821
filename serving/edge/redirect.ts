import type { IncomingMessage, ServerResponse } from "node:http";
import type { Directory, Domain } from "../../core/access/directory.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_URL_BYTES } from "../../core/limits.ts";
import { isReserved, normalKey } from "../../core/links/link-keys.ts";
import { isActive } from "../../core/links/link-rules.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { isPrefetch, PURPOSE_HEADERS } from "../../producers/events/prefetch.ts";
import type { ClickQueue } from "../../producers/spool/click-queue.ts";
import type { Link, LinkSettings } from "../../schemas/links/link.ts";
import { isAt, linkName, workspaceOfLink } from "../../schemas/links/link-names.ts";
import { nameProblem } from "../../schemas/text.ts";
import type { Gauges } from "../health/gauges.ts";
import { problemOf } from "../http/problems.ts";
import { LINK_DELETED, linkEnded, NO_SUCH_LINK } from "../links/link-errors.ts";
import type { LinkPolicy } from "../links/link-policy.ts";
import type { LinkResolver } from "../links/link-resolver.ts";
import { type ClickPorts, clickOf } from "./click.ts";
import { nearMisses } from "./near-misses.ts";
import { requestHost } from "./request-host.ts";
import { viewerOf, viewerSecretOf, withoutToken } from "./viewer-token.ts";
import { visitorReply } from "./visitor-page.ts";

export interface EdgePorts extends ClickPorts {
  links: LinkResolver;
  directory: Directory;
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

/** Takes the request and gives true if it is for a short URL, or is on a workspace's domain, where nothing else is served. This runs ahead of the router, and of all its hooks. */
export function serveShortUrl(ports: EdgePorts, request: IncomingMessage, response: ServerResponse): boolean {
  const parts = request.method === "GET" || request.method === "HEAD" ? SHORT_URL.exec(request.url ?? "") : null;
  const [, path = "", firstSegment = "", query = ""] = parts ?? [];
  const { directory, origin } = ports;
  const domain = directory.hasDomains ? directory.domain(requestHost(request, origin) ?? "") : undefined;
  const isVisit = parts !== null && !isReserved(firstSegment);
  if (!isVisit && (!domain || path === "robots.txt")) return false;
  (isVisit ? follow(ports, request, { domain, path, query }) : Promise.reject(NO_SUCH_ROUTE)).then(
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

interface Visit {
  /** Undefined for the installation's own. */
  domain: Domain | undefined;
  path: string;
  query: string;
}

/** Where the visitor goes. A click is in the spool by the time this resolves. */
async function follow(ports: EdgePorts, request: IncomingMessage, { domain, path, query }: Visit): Promise<string> {
  const { links, policy, directory, now } = ports;
  if (path === "") return domain ? (domain.homeUrl ?? Promise.reject(NO_SUCH_LINK)) : (policy.homeUrl ?? DASHBOARD);
  if (PURPOSE_HEADERS.some((name) => isPrefetch(request.headers[name]))) throw PREFETCH;
  const key = keyOf(path);
  const link = servedOn(domain, links.recall(namesOn(domain, key)[0])) ?? (await findLink(links, domain, key));
  if (link === undefined && key.includes("/")) throw NO_SUCH_ROUTE;
  if (link === undefined) return (domain ? domain.fallbackUrl : policy.homeUrl) ?? Promise.reject(NO_SUCH_LINK);
  const workspace = workspaceOfLink(link);
  if (directory.isDeleted(workspace)) throw LINK_DELETED;
  if (!isActive(link, now())) throw linkEnded(link, now());

  const { viewers } = link.settings;
  if (viewers !== null) {
    const secret = viewerSecretOf(policy, workspace);
    const viewer = secret && (await viewerOf(request, query, secret, now()));
    if (viewer === undefined || !viewers.includes(viewer)) {
      throw new BadRequest("private-link", "This link is private. Open it from the application that shared it.");
    }
  }
  const location = locationOf(link.settings, query);
  if (request.method !== "HEAD") await ports.clicks.add(clickOf(ports, request, link));
  return location;
}

/** The names that a key may have on a domain, the likeliest first. Links may be older than its rule on case. */
function namesOn(domain: Domain | undefined, key: string): [string, ...string[]] {
  if (!domain) return [key];
  const place = { workspace: domain.workspace, domain: domain.host };
  const normal = domain.ignoreCase ? normalKey(key, domain) : key;
  return normal === key ? [linkName(place, key)] : [linkName(place, normal), linkName(place, key)];
}

/** A path can spell the name of a link that is elsewhere. */
function servedOn(domain: Domain | undefined, link: Link | undefined): Link | undefined {
  if (!link || !domain) return link?.domain === undefined ? link : undefined;
  return isAt(link, { workspace: domain.workspace, domain: domain.host }) ? link : undefined;
}

async function findLink(links: LinkResolver, domain: Domain | undefined, key: string): Promise<Link | undefined> {
  const firstOf = async (names: string[]): Promise<Link | undefined> =>
    (await Promise.all(names.map((name) => links.resolve(name)))).find((link) => servedOn(domain, link));
  const exact = nameProblem(key) ? undefined : await firstOf(namesOn(domain, key));
  return exact ?? firstOf(nearMisses(key).flatMap((each) => namesOn(domain, each)));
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
