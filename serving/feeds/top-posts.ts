import { bareName } from "../../schemas/access/workspace-names.ts";
import { readTop, type Top, type TopPorts, type TopQuery } from "../counts/top.ts";
import { freshnessOf, seenIn } from "../freshness.ts";
import type { FeedRead } from "./feed-read.ts";
import { listablePosts } from "./post-pages.ts";

export const ranksPosts = ({ kind }: Pick<TopQuery, "kind">): boolean => bareName(kind) === "post";

/** A top list of the posts that this viewer may see. */
export async function readTopPosts(
  ports: TopPorts,
  read: FeedRead,
  query: TopQuery,
  viewer: string | undefined,
): Promise<Top> {
  const top = await readTop(ports, { ...query, shownOf: (subjects) => listablePosts(read, subjects, viewer) });
  return { ...top, ...freshnessOf([seenIn(top), read.seen]) };
}
