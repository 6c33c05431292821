import { BadRequest } from "../../core/errors.ts";
import { endingOf, fallbackOf } from "../../core/links/link-rules.ts";
import type { Link } from "../../schemas/links/link.ts";

export const NO_SUCH_LINK = new BadRequest("no-such-link", "There is no such link.");
export const LINK_DELETED = new BadRequest("link-deleted", "This link was deleted.");
export const LINK_USED_UP = new BadRequest("link-used-up", "This link has had all the visits that it allows.");

export function linkEnded(link: Link, now: number): BadRequest {
  if (endingOf(link, now)?.how !== "expired") return LINK_DELETED;
  // Only its owner hears of the fallback, since a visitor is sent there.
  const fallback = fallbackOf(link);
  const onward = fallback ? ` Its visitors go to ${fallback} until it is deleted.` : "";
  return new BadRequest("link-expired", `This link has expired.${onward}`);
}
