import { randomBytes } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest, Outage, unlessOutage } from "../../core/errors.ts";
import type { Post } from "../../core/feeds/feed-rules.ts";
import { HOUR_MS, MAX_EVENT_BYTES } from "../../core/limits.ts";
import type { Range } from "../../core/ports/feed-cache.ts";
import { CONTENT_FIELDS } from "../../producers/events/parse-content.ts";
import { type Accepted, isFields, isTooDeep, parseEvent } from "../../producers/events/parse-event.ts";
import type { Activity } from "../../schemas/activity.ts";
import { isPlace, TOP } from "../../schemas/feeds/feed-keys.ts";
import { postIdOf, postSubject } from "../../schemas/feeds/post.ts";
import type { PostKind } from "../../schemas/kinds.ts";
import { quoted } from "../../schemas/text.ts";
import { needs } from "../access/admit.ts";
import { spoolEvents } from "../events/spool-events.ts";
import { freshnessOf, seenIn } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { fingerprint } from "../http/fingerprint.ts";
import { idempotentSeed, seedOfWrite } from "../http/idempotency.ts";
import { jsonBody } from "../http/json-body.ts";
import { checkedSubject, checkedUser, Parameters, type Query } from "../http/parameters.ts";
import { beginFeedRead } from "../http/read-request.ts";
import type { FeedRead } from "./feed-read.ts";
import { homeStretch } from "./home-feed.ts";
import { PostCounts } from "./post-counts.ts";
import { readPage, readPosts } from "./post-pages.ts";
import { pull, type Stretch } from "./pull.ts";

const DEFAULT_PAGE_POSTS = 20;
const REMEMBER_POSTS_MS = HOUR_MS;
const NEW_POST_FIELDS = ["author", "id", "time", ...CONTENT_FIELDS];

type OfPost = { Params: { id: string }; Querystring: Query };
type OfUser = { Params: { user: string }; Querystring: Query };

/** An unknown field is refused: a misspelt `audience` must not make a public post. */
function fieldsOf(request: FastifyRequest, known: readonly string[]): Record<string, unknown> {
  const fields = jsonBody(request);
  if (!isFields(fields)) throw new BadRequest("invalid-post", "A post must be a JSON object.");
  if (!isTooDeep(fields) && Buffer.byteLength(JSON.stringify(fields)) > MAX_EVENT_BYTES) {
    throw new BadRequest("post-too-large", `A post's fields are at most ${MAX_EVENT_BYTES} bytes together.`);
  }
  const stray = Object.keys(fields).find((field) => !known.includes(field));
  if (stray === undefined) return fields;
  throw new BadRequest("invalid-field", `${quoted(stray)} is not one of ${known.join(", ")}.`);
}

export function postRoutes(app: FastifyInstance, ports: ApiPorts): void {
  const { directory, calendar, now } = ports;
  const [reads, writes] = [needs("read"), needs("events")];

  function parse(type: PostKind, fields: object): Accepted {
    const parsed = parseEvent({ ...fields, type }, { types: directory.types, now: now() });
    if (parsed.kind === "rejected") throw new BadRequest(parsed.code, `${parsed.message}.`);
    return parsed;
  }

  /** No write looks its post up, so all of them work while HBase and Kafka are down. */
  async function write(accepted: Accepted) {
    const token = await spoolEvents(ports, [accepted]);
    const { subject, time } = accepted.event;
    return { id: postIdOf(subject), subject, time: isoTime(time), token };
  }

  /** The time of the first attempt at this post. Another post under its id would be ignored, and so is refused. */
  async function firstTime(seed: Buffer, fields: object, { subject, time }: Activity): Promise<number> {
    const [name, print] = [`post:${await fingerprint([seed.toString("hex"), subject])}`, await fingerprint([fields])];
    const first = await unlessOutage(ports.shared.offer(name, `${print} ${time}`, REMEMBER_POSTS_MS));
    if (first === undefined) return time;
    if (first.startsWith(print)) return Number(first.slice(print.length));
    throw new BadRequest("idempotency-key-reused", "This Idempotency-Key was used for a different post of this id.");
  }

  const countsFor = (viewer: string | undefined): PostCounts =>
    new PostCounts(ports.rows, { metrics: directory.metrics, today: calendar.dayOf(now()), viewer });

  async function withCounts(read: FeedRead, posts: Post[], postCounts: PostCounts) {
    const counted = await postCounts.of(posts.map(({ id }) => id));
    const items = posts.map(({ id, author, body, attributes, audience, time, editedAt }, index) => {
      const { subject, counts, viewer } = counted[index] ?? {};
      const times = { time: isoTime(time), editedAt: isoTime(editedAt) };
      return { id, subject, author, body, attributes, audience, ...times, counts, viewer };
    });
    return { items, freshness: freshnessOf([read.seen, ...counted.map(seenIn)]) };
  }

  async function page(
    query: Parameters,
    viewer: string | undefined,
    stretchIn: (read: FeedRead, range: Range) => Promise<Stretch>,
  ) {
    const asked = { after: query.cursor(isPlace) ?? TOP, limit: query.limit(DEFAULT_PAGE_POSTS), viewer };
    const read = await beginFeedRead(ports, query);
    const counts = countsFor(viewer);
    const onLikely = (ids: string[]): void => counts.expect(ids);
    const { posts, next } = await readPage(read, (range) => stretchIn(read, range), { ...asked, onLikely });
    const { items, freshness } = await withCounts(read, posts, counts);
    return { items, next, ...freshness };
  }

  app.post("/posts", writes, async (request, reply) => {
    const fields = fieldsOf(request, NEW_POST_FIELDS);
    const id = fields.id ?? ((await seedOfWrite(request, [fields])) ?? randomBytes(10)).toString("hex", 0, 10);
    const [post, seed] = [parse("post", { ...fields, id }), idempotentSeed(request)];
    if (seed) post.event.time = await firstTime(seed, fields, post.event);
    return reply.code(202).send(await write(post));
  });

  app.patch<OfPost>("/posts/:id", writes, async (request, reply) => {
    const [subject, fields] = [postSubject(request.params.id), fieldsOf(request, CONTENT_FIELDS)];
    // A retry is a duplicate, and so cannot undo an edit that came in between.
    const id = (await seedOfWrite(request, [fields]))?.toString("base64url", 0, 12);
    return reply.code(202).send(await write(parse("post.edit", { ...fields, subject, id })));
  });

  app.delete<OfPost>("/posts/:id", writes, async ({ params }, reply) =>
    reply.code(202).send(await write(parse("unpost", { subject: postSubject(params.id) }))),
  );

  app.get<OfPost>("/posts/:id", reads, async ({ params: { id }, query: given }) => {
    checkedSubject(postSubject(id));
    const query = new Parameters(given);
    const viewer = query.name("viewer");
    const read = await beginFeedRead(ports, query);
    const post = (await readPosts(read, [id], viewer)).get(id);
    if (post) {
      const { items, freshness } = await withCounts(read, [post], countsFor(viewer));
      return { ...items[0], ...freshness };
    }
    const [reason] = read.seen.reasons;
    if (reason) throw new Outage(reason, "The stores cannot tell whether this post exists.");
    throw new BadRequest("no-such-post", "There is no such post, or it is not shown to this viewer.");
  });

  app.get<OfUser>("/users/:user/posts", reads, async ({ params, query: given }) => {
    const [author, query] = [checkedUser(params.user), new Parameters(given)];
    return page(query, query.name("viewer"), (read, range) => pull(read, [author], range));
  });

  app.get<OfUser>("/users/:user/feed", reads, async ({ params, query }) => {
    const reader = checkedUser(params.user);
    return page(new Parameters(query), reader, (read, range) => homeStretch(read, reader, range));
  });
}
