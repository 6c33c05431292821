import { type ApiKey, hasScope } from "../../core/access/api-keys.ts";
import type { LinkPorts } from "./link-ports.ts";

/**
 * The time from which a key may see a subject's events and members. Whatever is older on a reused alias belongs to the
 * link before. It goes by the link alone, and so holds however far counting has got.
 */
export async function visibleFrom({ links, policy }: LinkPorts, apiKey: ApiKey, subject: string): Promise<number> {
  const link = hasScope(apiKey, "admin") ? undefined : await links.linkOf(subject);
  // A link that does not say is taken as reused wherever it can be.
  return link && (link.reused ?? policy.reuseAfterMs !== undefined) ? link.createdAt : 0;
}
