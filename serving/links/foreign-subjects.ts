import { type ApiKey, actsFor, hasScope } from "../../core/access/api-keys.ts";
import { linkKeyOf } from "../../schemas/links/link.ts";
import type { LinkResolver } from "./link-resolver.ts";

/** Whether the subject is a link of another user's. A subject that names no link belongs to everybody. */
export async function isForeign(links: LinkResolver, apiKey: ApiKey, subject: string): Promise<boolean> {
  const key = hasScope(apiKey, "admin") ? undefined : linkKeyOf(subject);
  const owner = key === undefined ? undefined : await links.ownerOf(key);
  return owner !== undefined && !actsFor(apiKey, owner);
}
