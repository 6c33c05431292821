import { type ApiKey, actsFor } from "../../core/access/api-keys.ts";
import { type BadRequest, unlessRefused } from "../../core/errors.ts";
import { normalKey } from "../../core/links/link-keys.ts";
import { isActive } from "../../core/links/link-rules.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";
import { isAt, linkName } from "../../schemas/links/link-names.ts";
import { nameProblem } from "../../schemas/text.ts";
import { linkEnded, NO_SUCH_LINK } from "./link-errors.ts";
import type { LinkPorts } from "./link-ports.ts";
import { findSite } from "./sites.ts";

/** How a request names a link. */
export interface LinkAddress {
  key: string;
  /** In its stored form. The workspace may have had it taken away since. */
  domain?: string | undefined;
}

/** One outcome for each address, in one read. Another user's link looks like none at all. */
export async function ownLinks(
  ports: LinkPorts,
  apiKey: ApiKey,
  addresses: LinkAddress[],
): Promise<(Link | BadRequest)[]> {
  const { workspace } = apiKey;
  const places = addresses.map(({ key, domain }) => {
    const site = findSite(ports, workspace, domain) ?? { workspace, domain, ignoreCase: false };
    return { site, names: nameProblem(key) ? [] : [key, normalKey(key, site)].map((each) => linkName(site, each)) };
  });
  const stored = await ports.links.readStored([...new Set(places.flatMap(({ names }) => names))]);
  return places.map(({ site, names }) => {
    const link = names.map((name) => stored.get(name)).find(Boolean);
    return link && isAt(link, site) && actsFor(apiKey, link.owner) ? link : NO_SUCH_LINK;
  });
}

export function active(outcome: Link | BadRequest | undefined, now: number): WholeLink {
  const link = unlessRefused(outcome);
  if (isActive(link, now)) return link;
  throw linkEnded(link, now);
}

export async function readLink(ports: LinkPorts, apiKey: ApiKey, address: LinkAddress): Promise<WholeLink> {
  return active((await ownLinks(ports, apiKey, [address]))[0], ports.now());
}
