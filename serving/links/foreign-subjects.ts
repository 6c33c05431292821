import { type ApiKey, actsFor, hasScope } from "../../core/access/api-keys.ts";
import type { LinkResolver } from "./link-resolver.ts";

/** Whether the subject is a link of another user's. A subject that names no link belongs to all of its workspace. */
export async function isForeign(links: LinkResolver, apiKey: ApiKey, subject: string): Promise<boolean> {
  const link = hasScope(apiKey, "admin") ? undefined : await links.linkOf(subject);
  return link !== undefined && !actsFor(apiKey, link.owner);
}
