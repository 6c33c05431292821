import type { IncomingMessage } from "node:http";
import type { Directory, Domain } from "../../core/access/directory.ts";
import { BadRequest } from "../../core/errors.ts";
import { MAX_URL_BYTES } from "../../core/limits.ts";
import { fallbackOf, isActive } from "../../core/links/link-rules.ts";
import { chooseTarget } from "../../core/links/routing.ts";
import type { HomeLine } from "../../core/sites/home-line.ts";
import { isPrefetch, PURPOSE_HEADERS } from "../../producers/events/prefetch.ts";
import type { ClickQueue } from "../../producers/spool/click-queue.ts";
import type { Link, LinkSettings, WholeLink } from "../../schemas/links/link.ts";
import { workspaceOfLink } from "../../schemas/links/link-names.ts";
import { LINK_DELETED, LINK_USED_UP, linkEnded, NO_SUCH_LINK } from "../links/link-errors.ts";
import type { LinkPolicy } from "../links/link-policy.ts";
import type { LinkResolver } from "../links/link-resolver.ts";
import type { Admissions } from "./admissions.ts";
import { type ClickPorts, clickOf } from "./click.ts";
import { findLink, keyOf, recallLink } from "./find-link.ts";
import type { PasswordGate } from "./password-gate.ts";
import { viewerOf, viewerSecretOf, withoutToken } from "./viewer-token.ts";
import { Visitor } from "./visitor.ts";

export interface FollowPorts extends ClickPorts {
  links: LinkResolver;
  directory: Directory;
  policy: LinkPolicy;
  clicks: ClickQueue;
  admissions: Admissions;
  passwords: PasswordGate;
  watchForProxy(request: IncomingMessage): void;
  /** Undefined at home. */
  line: HomeLine | undefined;
}

export interface Visit {
  /** Undefined for the installation's own. */
  domain: Domain | undefined;
  path: string;
  query: string;
}

export const NO_SUCH_ROUTE = new BadRequest("no-such-route", "No route or short link has this path.");
/** A browser keeps a prefetch that succeeds, whatever its headers say, and would not come back for the click. */
const PREFETCH = new BadRequest(
  "prefetch-refused",
  "A short link is followed when it is clicked, and not ahead of that.",
);
const NOT_STARTED = new BadRequest("link-not-started", "This link is not open yet.");
const BLOCKED = new BadRequest("link-blocked", "This link leads to a site that is blocked.");
const PRIVATE = new BadRequest("private-link", "This link is private. Open it from the application that shared it.");
const PEOPLE_ONLY = new BadRequest("people-only", "This link has a limit on visits, and opens only in a browser.");
/** Relative, so that it holds behind a proxy that adds a path. */
const DASHBOARD = "dashboard/";

/** Where the visitor goes. A click is in the spool by the time this resolves. */
export async function follow(
  ports: FollowPorts,
  request: IncomingMessage,
  { domain, path, query }: Visit,
): Promise<string> {
  const { links, policy, directory, admissions } = ports;
  if (path === "") return domain ? sendOn(policy, domain.homeUrl) : (policy.homeUrl ?? DASHBOARD);
  if (PURPOSE_HEADERS.some((name) => isPrefetch(request.headers[name]))) throw PREFETCH;
  const key = keyOf(path);
  const link = recallLink(links, domain, key) ?? (await findLink(links, domain, key));
  const isForm = request.method === "POST";
  if (link === undefined) ports.line?.requireCurrent("link");
  if (link === undefined && (isForm || key.includes("/"))) throw NO_SUCH_ROUTE;
  if (link === undefined)
    return domain ? sendOn(policy, domain.fallbackUrl) : (policy.homeUrl ?? Promise.reject(NO_SUCH_LINK));
  if (directory.isDeleted(workspaceOfLink(link))) throw LINK_DELETED;
  const now = ports.now();
  if (!isActive(link, now) || admissions.hasNoneLeft(link)) return fallback(ports, link);

  const { startsAt, viewers, password, maxVisits } = link.settings;
  if (isForm && password === null) throw NO_SUCH_ROUTE;
  if (startsAt !== null && now < startsAt) throw NOT_STARTED;
  if (viewers !== null) await checkViewer(ports, request, link, query);
  ports.watchForProxy(request);
  const visitor = new Visitor(ports.origin, request, link);
  const choice = chooseTarget(link.settings, visitor);
  const location = locationOf(unlessBlocked(policy, choice.url), link.settings, query);
  if (password !== null) await ports.passwords.check(request, visitor, link);
  // Last, since a visit that is spent is never given back.
  if (maxVisits !== null) {
    if (request.method === "HEAD" || visitor.agent.bot) throw PEOPLE_ONLY;
    const refusing = await admissions.ask(link);
    if (refusing) return fallback(ports, refusing);
  }
  if (request.method !== "HEAD") await ports.clicks.add(clickOf(ports, request, { link, visitor, choice }));
  return location;
}

/** For a link that has ended or is used up. It is no click. */
function fallback({ policy, now }: FollowPorts, link: Link): string {
  const url = fallbackOf(link);
  if (url !== undefined) return unlessBlocked(policy, url);
  throw isActive(link, now()) ? LINK_USED_UP : linkEnded(link, now());
}

/** To one of a domain's URLs. */
function sendOn(policy: LinkPolicy, url: string | null): string {
  if (!url) throw NO_SUCH_LINK;
  return unlessBlocked(policy, url);
}

function unlessBlocked({ blocklist }: LinkPolicy, url: string): string {
  if (blocklist.blocks(url)) throw BLOCKED;
  return url;
}

async function checkViewer({ policy, now }: FollowPorts, request: IncomingMessage, link: WholeLink, query: string) {
  const secret = viewerSecretOf(policy, workspaceOfLink(link));
  const viewer = secret && (await viewerOf(request, query, secret, now()));
  if (viewer === undefined || !link.settings.viewers?.includes(viewer)) throw PRIVATE;
}

/** The visitor's query follows the target's own, as the very text that came. */
function locationOf(url: string, { forwardQuery }: LinkSettings, query: string): string {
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
