import { expiryKey, ownerKey, ownerPlace, targetKey } from "../../schemas/history-keys.ts";
import type { Link, WholeLink } from "../../schemas/links/link.ts";

export const targetKeyOf = ({ owner, settings, position }: WholeLink): string =>
  targetKey(owner, settings.url, ownerPlace(position));

/** The rows that point to a link: by its owner, by its target and by its expiry. */
export function indexKeys(link: Link | undefined): string[] {
  if (link === undefined || "ended" in link) return [];
  const { expiresAt } = link.settings;
  const keys = [ownerKey(link.owner, ownerPlace(link.position)), targetKeyOf(link)];
  return expiresAt === null ? keys : [...keys, expiryKey(expiresAt, link.key)];
}
