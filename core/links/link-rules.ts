import { workspaceOf } from "../../schemas/access/workspace-names.ts";
import { type PlacedCommand, verbOf } from "../../schemas/command.ts";
import { decodeLink, ifReadable } from "../../schemas/history-values.ts";
import { type Ending, LINK_COMMANDS, type Link, type LinkSettings, type WholeLink } from "../../schemas/links/link.ts";
import { tooNew } from "../errors.ts";

const EDITS_REMEMBERED = 20;

/** A setting that this version does not know may be one that shuts the link, so such a link is neither served nor edited. */
export function readLinkRow(value: string): Link {
  const link = ifReadable(() => decodeLink(value));
  if (link) return link;
  throw tooNew("A link's row is damaged, or");
}

/** A link has ended once its time is up, whether or not the sweep has come by. */
export function endingOf(link: Link, now: number): Ending | undefined {
  if ("ended" in link) return link.ended;
  const { expiresAt } = link.settings;
  return expiresAt !== null && expiresAt <= now ? { how: "expired", at: expiresAt } : undefined;
}

export function isActive(link: Link | undefined, now: number): link is WholeLink {
  return link !== undefined && endingOf(link, now) === undefined;
}

/** Where its visitors go once it has ended or is used up. A deleted link leads nowhere. */
export function fallbackOf(link: Link): string | undefined {
  return ("ended" in link ? link.fallbackUrl : link.settings.fallbackUrl) ?? undefined;
}

export function isUsedUp({ settings: { maxVisits }, visits = 0 }: WholeLink): boolean {
  return maxVisits !== null && visits >= maxVisits;
}

/** What stays of a link from `time` on. It counts as deleted then, unless it has ended before. */
export function tombstoneOf(link: Link, time: number): Link {
  const { key, domain, claim, position, owner, createdAt, reused } = link;
  const ended = endingOf(link, time) ?? { how: "deleted", at: time };
  return { key, ...(domain && { domain }), claim, position, owner, createdAt, reused, ended };
}

/** What holds the command's key afterwards, or undefined if it is refused. No clock or setting enters but its own. */
export function applyLinkCommand(link: Link | undefined, { command, position }: PlacedCommand): Link | undefined {
  const { key, id, time } = command;
  const action = verbOf(command);
  const body: unknown = JSON.parse(command.body);
  if (action === "create") {
    const { owner, domain, settings, replaces, visits } = LINK_COMMANDS.create.parse(body);
    const isFree = link === undefined || (link.claim === replaces && !isActive(link, time));
    if (!isFree) return undefined;
    const claimed = { key, ...(domain && { domain }), claim: id, position, owner, createdAt: time };
    return { ...claimed, reused: link !== undefined, settings, lastEdits: [], ...(visits && { visits }) };
  }
  if (link === undefined || link.claim !== (body as { claim: string }).claim) return undefined;
  if (action === "delete") return isDeletable(link) ? tombstoneOf(link, time) : undefined;
  if ("ended" in link) return undefined;

  const hasExpired = endingOf(link, time) !== undefined;
  if (action === "expire") {
    const fallbackUrl = fallbackOf(link);
    return hasExpired ? { ...tombstoneOf(link, time), ...(fallbackUrl && { fallbackUrl }) } : undefined;
  }
  if (hasExpired) return undefined;
  if (action === "admit") {
    return link.settings.maxVisits === null || isUsedUp(link) ? undefined : { ...link, visits: (link.visits ?? 0) + 1 };
  }
  const { changes, owner = link.owner } = LINK_COMMANDS.update.parse(body);
  if (link.lastEdits.includes(id) || workspaceOf(owner) !== workspaceOf(link.owner)) return undefined;
  const settings = { ...link.settings, ...changes } as LinkSettings;
  return { ...link, owner, settings, lastEdits: [...link.lastEdits, id].slice(-EDITS_REMEMBERED) };
}

/** Whether there is anything left of it that leads anywhere. */
export const isDeletable = (link: Link): boolean => !("ended" in link) || link.fallbackUrl !== undefined;
