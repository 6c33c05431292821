import { z } from "zod";
import type { ApiKey } from "../../core/access/api-keys.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest, Outage } from "../../core/errors.ts";
import type { Post } from "../../core/feeds/feed-rules.ts";
import type { Range } from "../../core/ports/feed-cache.ts";
import { FRESHNESS, named, TEXT, TIME } from "../../core/shapes.ts";
import { isFields } from "../../producers/events/parse-event.ts";
import { bareName, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { isPlace, TOP } from "../../schemas/feeds/feed-keys.ts";
import { postSubject } from "../../schemas/feeds/post.ts";
import { subjectProblem } from "../../schemas/text.ts";
import { COUNTED, type Counts } from "../counts/counts.ts";
import { freshnessOf, seenIn } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { list, paging } from "../http/paging.ts";
import { beginFeedRead } from "../http/read-request.ts";
import { AFTER, storedList, textWithout, USER, VIEWER } from "../http/shapes.ts";
import { stored } from "../http/stored-names.ts";
import type { FeedRead } from "./feed-read.ts";
import { homeStretch } from "./home-feed.ts";
import { PostCounts } from "./post-counts.ts";
import { readPage, readPosts } from "./post-pages.ts";
import { pull, type Stretch } from "./pull.ts";

const DEFAULT_PAGE_POSTS = 20;

const operation = operationsOf("Posts");

const POST_NAME = textWithout("The post", (id) => subjectProblem(postSubject(id)), "invalid-subject");
const PAGING = { ...paging((text) => (isPlace(text) ? text : undefined), DEFAULT_PAGE_POSTS), ...AFTER };

const SHOWN = {
  id: TEXT,
  author: TEXT,
  body: TEXT,
  attributes: z.custom<Record<string, unknown>>(isFields).meta({ type: "object", additionalProperties: true }),
  audience: z.array(TEXT).nullable(),
  time: TIME,
  editedAt: TIME.nullable(),
  ...COUNTED,
};
const PAGE = list(named("Post", z.object(SHOWN))).extend(FRESHNESS);

const GET_POST = operation({
  id: "getPost",
  summary: "One post, if the viewer may see it",
  scopes: ["read"],
  params: { id: stored(POST_NAME) },
  query: { ...VIEWER, ...AFTER },
  answer: z.object({ ...SHOWN, ...FRESHNESS }),
  errors: [404],
});

const GET_POSTS = operation({
  id: "getPosts",
  summary: "Several posts, in the order asked. Those that do not exist, or that the viewer may not see, are left out.",
  scopes: ["read"],
  query: {
    id: storedList(POST_NAME),
    ...VIEWER,
    ...AFTER,
  },
  answer: PAGE,
});

const LIST_POSTS = operation({
  id: "listPosts",
  summary: "An author's own posts, newest first",
  scopes: ["read"],
  params: { user: USER },
  query: { ...VIEWER, ...PAGING },
  answer: PAGE,
});

const GET_FEED = operation({
  id: "getFeed",
  summary: "The posts of a user and of those they follow, newest first",
  scopes: ["read"],
  params: { user: USER },
  query: PAGING,
  answer: PAGE,
});

export function postReadRoutes(app: App, ports: ApiPorts): void {
  const { directory, calendar, now } = ports;

  const countsFor = (workspace: WorkspaceId, viewer: string | undefined): PostCounts =>
    new PostCounts(ports.rows, { metrics: directory.metricsOf(workspace), today: calendar.dayOf(now()), viewer });

  async function withCounts(read: FeedRead, posts: Post[], postCounts: PostCounts) {
    const counted = await postCounts.of(posts.map(({ id }) => id));
    const items = posts.map(({ id, author, body, attributes, audience, time, editedAt }, index) => {
      const { subject, counts, viewer } = counted[index] as Counts;
      const times = { time: isoTime(time), editedAt: isoTime(editedAt) };
      return { id: bareName(id), subject, author, body, attributes, audience, ...times, counts, viewer };
    });
    return { items, freshness: freshnessOf([read.seen, ...counted.map(seenIn)]) };
  }

  async function page(
    { apiKey: { workspace }, query }: { apiKey: ApiKey; query: z.infer<z.ZodObject<typeof PAGING>> },
    viewer: string | undefined,
    stretchIn: (read: FeedRead, range: Range) => Promise<Stretch>,
  ) {
    const asked = { workspace, after: query.cursor ?? TOP, limit: query.limit, viewer };
    const read = await beginFeedRead(ports, query);
    const counts = countsFor(workspace, viewer);
    const onLikely = (ids: string[]): void => counts.expect(ids);
    const { posts, next } = await readPage(read, (range) => stretchIn(read, range), { ...asked, onLikely });
    const { items, freshness } = await withCounts(read, posts, counts);
    return { items, next, ...freshness };
  }

  app.get("/posts/:id", GET_POST, async ({ apiKey, params: { id }, query }) => {
    const read = await beginFeedRead(ports, query);
    const post = (await readPosts(read, [id], query.viewer)).get(id);
    const { items, freshness } = await withCounts(read, post ? [post] : [], countsFor(apiKey.workspace, query.viewer));
    if (items[0]) return { ...items[0], ...freshness };
    const [reason] = read.seen.reasons;
    if (reason) throw new Outage(reason, "The stores cannot tell whether this post exists.");
    throw new BadRequest("no-such-post", "There is no such post, or it is not shown to this viewer.");
  });

  app.get("/posts", GET_POSTS, async ({ apiKey, query }) => {
    const read = await beginFeedRead(ports, query);
    const found = await readPosts(read, [...new Set(query.id)], query.viewer);
    const posts = query.id.flatMap((id) => found.get(id) ?? []);
    const { items, freshness } = await withCounts(read, posts, countsFor(apiKey.workspace, query.viewer));
    return { items, next: null, ...freshness };
  });

  app.get("/users/:user/posts", LIST_POSTS, async (request) =>
    page(request, request.query.viewer, (read, range) => pull(read, [request.params.user], range)),
  );

  app.get("/users/:user/feed", GET_FEED, async (request) =>
    page(request, bareName(request.params.user), (read, range) => homeStretch(read, request.params.user, range)),
  );
}
