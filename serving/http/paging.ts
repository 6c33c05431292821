import { z } from "zod";
import { MAX_PAGE_ITEMS } from "../../core/limits.ts";
import type { Page } from "../../core/ports/auditor.ts";
import { TEXT } from "../../core/shapes.ts";
import { parsed, wholeNumber } from "./shapes.ts";

export const limitOf = (usual: number) => wholeNumber(1, MAX_PAGE_ITEMS).default(usual);

/** `parseCursor` gives undefined for text that no page has given as its `next`. */
export function paging<Cursor>(parseCursor: (text: string) => Cursor | undefined, usualLimit = MAX_PAGE_ITEMS) {
  const cursor = parsed("the next of an earlier page", parseCursor).optional();
  return { limit: limitOf(usualLimit), cursor: cursor.describe("The `next` of the page before") };
}

/** For a list whose cursor counts the items before it. */
export const COUNTED_PAGING = paging((text) => (/^[1-9]\d{0,14}$/.test(text) ? Number(text) : undefined));

/** Cuts the page out of a whole list. */
export function pageOf<T>(all: T[], { cursor = 0, limit }: { cursor?: number | undefined; limit: number }) {
  const end = cursor + limit;
  return { items: all.slice(cursor, end), next: end < all.length ? String(end) : null };
}

/** As `pageOf`, for a list that is read a page at a time. */
export async function readPageOf<T>(
  read: (page: Page) => Promise<T[]>,
  { cursor: skipped = 0, limit }: { cursor?: number | undefined; limit: number },
) {
  const items = await read({ skipped, limit: limit + 1 });
  return { items: items.slice(0, limit), next: items.length > limit ? String(skipped + limit) : null };
}

export const NEXT = {
  next: TEXT.nullable().describe("Null on the last page. A page can be short or empty before that."),
};
export const list = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item), ...NEXT });
