import { type ApiKey, actsFor } from "../../core/access/api-keys.ts";
import { newCommand } from "../../core/commands/submit-commands.ts";
import { updateLinkCommand } from "../../core/links/link-commands.ts";
import { isActive } from "../../core/links/link-rules.ts";
import type { Command } from "../../schemas/command.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";
import { nameProblem } from "../../schemas/text.ts";
import { commandId } from "./claim.ts";
import { linkEnded, NO_SUCH_LINK } from "./link-errors.ts";
import type { LinkPorts } from "./link-ports.ts";
import { parseLinkChanges } from "./parse-link.ts";

/** Another user's link looks like none at all. */
async function ownLink({ links }: LinkPorts, apiKey: ApiKey, key: string): Promise<Link> {
  const link = nameProblem(key) ? undefined : (await links.readStored([key])).get(key);
  if (link && actsFor(apiKey, link.owner)) return link;
  throw NO_SUCH_LINK;
}

function active(link: Link, now: number): WholeLink {
  if (isActive(link, now)) return link;
  throw linkEnded(link, now);
}

export async function readLink(ports: LinkPorts, apiKey: ApiKey, key: string): Promise<WholeLink> {
  return active(await ownLink(ports, apiKey, key), ports.now());
}

export async function updateLink(
  ports: LinkPorts,
  apiKey: ApiKey,
  key: string,
  { seed, input }: { seed: Buffer; input: unknown },
): Promise<WholeLink> {
  const changesAsOf = (now: number) => parseLinkChanges(input, { policy: ports.policy, now });
  // A retry is known before its expiry is checked, which may have passed since.
  const id = commandId(seed, "edit", changesAsOf(0));
  const link = await ownLink(ports, apiKey, key);
  if ("lastEdits" in link && link.lastEdits.includes(id)) {
    await ports.links.refresh();
    return link;
  }
  const time = ports.now();
  const changes = changesAsOf(time);
  await change(ports, updateLinkCommand({ id, time, key }, { claim: active(link, time).claim, changes }));
  return readLink(ports, apiKey, key);
}

/** Deleting again changes nothing. */
export async function deleteLink(ports: LinkPorts, apiKey: ApiKey, key: string): Promise<void> {
  const link = await ownLink(ports, apiKey, key);
  if ("ended" in link) return;
  await change(
    ports,
    newCommand({ time: ports.now(), action: "delete", entity: "link", key, body: { claim: link.claim } }),
  );
}

async function change({ submit, links }: LinkPorts, command: Command): Promise<void> {
  await submit([command]);
  // Other edges follow within a second. This one has the change by the time it answers.
  await links.refresh();
}
