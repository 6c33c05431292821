import type { Domain } from "../../core/access/directory.ts";
import { normalKey } from "../../core/links/link-keys.ts";
import type { Link } from "../../schemas/links/link.ts";
import { isAt, linkName } from "../../schemas/links/link-names.ts";
import { nameProblem } from "../../schemas/text.ts";
import type { LinkResolver } from "../links/link-resolver.ts";
import { nearMisses } from "./near-misses.ts";

/** Which link a visitor's path names. An undefined domain is the installation's own. */

/** An active link, if there is no need to wait for it. */
export function recallLink(links: LinkResolver, domain: Domain | undefined, key: string): Link | undefined {
  return servedOn(domain, links.recall(namesOn(domain, key)[0]));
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

export async function findLink(
  links: LinkResolver,
  domain: Domain | undefined,
  key: string,
): Promise<Link | undefined> {
  const firstOf = async (names: string[]): Promise<Link | undefined> =>
    (await Promise.all(names.map((name) => links.resolve(name)))).find((link) => servedOn(domain, link));
  const exact = nameProblem(key) ? undefined : await firstOf(namesOn(domain, key));
  return exact ?? firstOf(nearMisses(key).flatMap((each) => namesOn(domain, each)));
}

/** Empty, and so unknown, if its escapes are broken. */
export function keyOf(path: string): string {
  try {
    return path.includes("%") ? decodeURIComponent(path) : path;
  } catch {
    return "";
  }
}
