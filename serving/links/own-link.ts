import { type ApiKey, actsFor } from "../../core/access/api-keys.ts";
import { newCommand } from "../../core/commands/submit-commands.ts";
import { updateLinkCommand } from "../../core/links/link-commands.ts";
import { normalKey } from "../../core/links/link-keys.ts";
import { isActive } from "../../core/links/link-rules.ts";
import type { Command } from "../../schemas/command.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";
import { isAt, linkName } from "../../schemas/links/link-names.ts";
import { nameProblem } from "../../schemas/text.ts";
import { commandId } from "./claim.ts";
import { linkEnded, NO_SUCH_LINK } from "./link-errors.ts";
import type { LinkPorts } from "./link-ports.ts";
import { parseLinkChanges } from "./parse-link.ts";
import { findSite } from "./sites.ts";

/** How a request names a link. */
export interface LinkAddress {
  key: string;
  /** In its stored form. The workspace may have had it taken away since. */
  domain?: string | undefined;
}

/** Another user's link looks like none at all. */
async function ownLink(ports: LinkPorts, apiKey: ApiKey, { key, domain }: LinkAddress): Promise<Link> {
  const { workspace } = apiKey;
  const site = findSite(ports, workspace, domain) ?? { workspace, domain, ignoreCase: false };
  const names = nameProblem(key) ? [] : [key, normalKey(key, site)].map((each) => linkName(site, each));
  const stored = await ports.links.readStored([...new Set(names)]);
  const link = names.map((name) => stored.get(name)).find(Boolean);
  if (link && isAt(link, site) && actsFor(apiKey, link.owner)) return link;
  throw NO_SUCH_LINK;
}

function active(link: Link, now: number): WholeLink {
  if (isActive(link, now)) return link;
  throw linkEnded(link, now);
}

export async function readLink(ports: LinkPorts, apiKey: ApiKey, address: LinkAddress): Promise<WholeLink> {
  return active(await ownLink(ports, apiKey, address), ports.now());
}

export async function updateLink(
  ports: LinkPorts,
  apiKey: ApiKey,
  address: LinkAddress,
  { seed, input }: { seed: Buffer; input: unknown },
): Promise<WholeLink> {
  const changesAsOf = (now: number) => parseLinkChanges(input, { policy: ports.policy, now });
  // A retry is known before its expiry is checked, which may have passed since.
  const id = commandId(seed, "edit", changesAsOf(0));
  const link = await ownLink(ports, apiKey, address);
  if ("lastEdits" in link && link.lastEdits.includes(id)) {
    await ports.links.refresh();
    return link;
  }
  const time = ports.now();
  const changes = changesAsOf(time);
  await change(ports, updateLinkCommand({ id, time, key: link.key }, { claim: active(link, time).claim, changes }));
  return readLink(ports, apiKey, address);
}

/** Deleting again changes nothing. */
export async function deleteLink(ports: LinkPorts, apiKey: ApiKey, address: LinkAddress): Promise<void> {
  const link = await ownLink(ports, apiKey, address);
  if ("ended" in link) return;
  await change(
    ports,
    newCommand({ time: ports.now(), action: "delete", entity: "link", key: link.key, body: { claim: link.claim } }),
  );
}

async function change({ submit, links }: LinkPorts, command: Command): Promise<void> {
  await submit([command]);
  // Other edges follow within a second. This one has the change by the time it answers.
  await links.refresh();
}
