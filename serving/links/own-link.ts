import { type ApiKey, actsFor } from "../../core/api-keys.ts";
import { isActive } from "../../core/links/link-rules.ts";
import { newCommand } from "../../core/submit-commands.ts";
import type { Link, LinkSettings, WholeLink } from "../../schemas/link.ts";
import { nameProblem } from "../../schemas/text.ts";
import { linkEnded, NO_SUCH_LINK } from "./link-errors.ts";
import type { LinkPorts } from "./link-ports.ts";

/** Another user's link looks like none at all. */
async function ownLink({ links }: LinkPorts, apiKey: ApiKey, key: string): Promise<Link> {
  const link = nameProblem(key) ? undefined : (await links.readStored([key])).get(key);
  if (link && actsFor(apiKey, link.owner)) return link;
  throw NO_SUCH_LINK;
}

export async function readLink(ports: LinkPorts, apiKey: ApiKey, key: string): Promise<WholeLink> {
  const link = await ownLink(ports, apiKey, key);
  if (isActive(link, ports.now())) return link;
  throw linkEnded(link, ports.now());
}

export async function updateLink(
  ports: LinkPorts,
  apiKey: ApiKey,
  key: string,
  { id, changes }: { id: string; changes: Partial<LinkSettings> },
): Promise<WholeLink> {
  const { claim } = await readLink(ports, apiKey, key);
  await change(ports, { id, action: "update", key, body: { claim, changes } });
  return readLink(ports, apiKey, key);
}

/** Deleting again changes nothing. */
export async function deleteLink(ports: LinkPorts, apiKey: ApiKey, key: string): Promise<void> {
  const link = await ownLink(ports, apiKey, key);
  if (!("ended" in link)) await change(ports, { action: "delete", key, body: { claim: link.claim } });
}

async function change(
  { submit, links, now }: LinkPorts,
  fields: { id?: string; action: string; key: string; body: object },
): Promise<void> {
  await submit([newCommand({ time: now(), entity: "link", ...fields })]);
  // Other edges follow within a second. This one has the change by the time it answers.
  await links.refresh();
}
