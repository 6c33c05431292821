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

/** What stays of a link from `time` on. It counts as deleted then, unless it has ended before. */
export function tombstoneOf(link: Link, time: number): Link {
  if ("ended" in link) return link;
  const { settings, lastEdits, ...claimed } = link;
  return { ...claimed, ended: endingOf(link, time) ?? { how: "deleted", at: time } };
}

/** What holds the command's key afterwards, or undefined if it is refused. No clock or setting enters but its own. */
export function applyLinkCommand(link: Link | undefined, { command, position }: PlacedCommand): Link | undefined {
  const { key, id, time } = command;
  const action = verbOf(command);
  const body: unknown = JSON.parse(command.body);
  if (action === "create") {
    const { owner, domain, settings, replaces } = LINK_COMMANDS.create.parse(body);
    const isFree = link === undefined || (link.claim === replaces && !isActive(link, time));
    if (!isFree) return undefined;
    const claimed = { key, ...(domain && { domain }), claim: id, position, owner, createdAt: time };
    return { ...claimed, reused: link !== undefined, settings, lastEdits: [] };
  }
  if (link === undefined || "ended" in link || link.claim !== (body as { claim: string }).claim) return undefined;

  const hasExpired = endingOf(link, time) !== undefined;
  if (action === "delete") return tombstoneOf(link, time);
  if (action === "expire") return hasExpired ? tombstoneOf(link, time) : undefined;
  if (hasExpired || link.lastEdits.includes(id)) return undefined;
  const settings = { ...link.settings, ...LINK_COMMANDS.update.parse(body).changes } as LinkSettings;
  return { ...link, settings, lastEdits: [...link.lastEdits, id].slice(-EDITS_REMEMBERED) };
}
