import { isActive } from "../../core/links/link-rules.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { lastPart, ownerRows } from "../../schemas/history-keys.ts";
import type { WholeLink } from "../../schemas/links/link.ts";
import { isAt, type LinkPlace } from "../../schemas/links/link-names.ts";
import type { LinkPorts } from "./link-ports.ts";

const ROWS_PER_STEP = 250;
/** After this many of the owner's links a page ends, however few of them matched. */
const MAX_ROWS_READ = 10_000;

export const isCursor = (text: string): boolean => /^[0-9a-f]{14}$/.test(text);

export interface LinkQuery {
  /** A stored name. */
  owner: string;
  /** Only the links at this place. */
  place?: LinkPlace | undefined;
  /** Each word must be in the key, the domain, the URL, the title or a tag, in any case. */
  search: string;
  /** The link must have all of them. */
  tags: string[];
  limit: number;
  cursor: string | undefined;
}

/** Active links, newest first. A link that exists throughout is on exactly one page. */
export async function listLinks(
  { history, links, now }: LinkPorts,
  query: LinkQuery,
): Promise<{ items: WholeLink[]; next: string | null }> {
  const matches = matcher(query);
  const items: WholeLink[] = [];
  let [place, rowsRead] = ["", 0];
  for await (const page of history.scan(ownerRows(query.owner, query.cursor), ROWS_PER_STEP)) {
    const pointed = await links.readPointed(page);
    for (const [index, row] of page.entries()) {
      const link = pointed[index];
      if (isActive(link, now()) && link.owner === query.owner && matches(link)) {
        if (items.length === query.limit) return { items, next: place };
        items.push(link);
      }
      place = lastPart(row.key);
    }
    rowsRead += page.length;
    if (rowsRead >= MAX_ROWS_READ) return { items, next: place };
  }
  // An empty scan proves nothing by itself.
  await links.readStored([]);
  return { items, next: null };
}

function matcher({ search, tags, place }: LinkQuery): (link: WholeLink) => boolean {
  const words = search.toLowerCase().split(/\s+/);
  return (link) => {
    const { key, settings } = link;
    if (place && !isAt(link, place)) return false;
    const text = [bareName(key), settings.url, settings.title, ...settings.tags].join(" ").toLowerCase();
    return tags.every((tag) => settings.tags.includes(tag)) && words.every((word) => text.includes(word));
  };
}
