import { isoTime } from "../../core/calendar.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import type { Link } from "../../schemas/links/link.ts";
import { keyOfLink, subjectOfLink, workspaceOfLink } from "../../schemas/links/link-names.ts";
import { LINKS } from "../../schemas/table-columns.ts";
import type { Session } from "../sql/engine.ts";
import { literal } from "../sql/sql-text.ts";

/** Links as rows of their table. */

/** For the rows `l` and `c`. A key on the installation's own domain may pass from one workspace to another. */
export const IS_SAME_LINK =
  "l.key = c.key AND coalesce(l.domain, '') = coalesce(c.domain, '') AND (l.domain IS NULL OR l.workspace = c.workspace)";

/** One that has ended has no settings. */
export function textOfLink(link: Link): string {
  const { url, title, tags, expiresAt } = "ended" in link ? ({} as Record<string, undefined>) : link.settings;
  const names = { workspace: workspaceOfLink(link), subject: bareName(subjectOfLink(link)), key: keyOfLink(link) };
  const times = { created_at: isoTime(link.createdAt), expires_at: isoTime(expiresAt) };
  return JSON.stringify({ ...names, domain: link.domain, owner: bareName(link.owner), url, title, tags, ...times });
}

/** Gives a relation that is good until the next call. */
export async function loadLinks(session: Session, texts: string[]): Promise<string> {
  await session.load("link_texts", ["text"], [texts.map((text) => [text])]);
  return `(SELECT unnest(from_json(text, ${literal(JSON.stringify(LINKS.columns))})) FROM link_texts)`;
}
