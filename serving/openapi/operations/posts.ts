import { z } from "zod";
import { MAX_ATTRIBUTE_BYTES, MAX_AUDIENCE, MAX_POST_BODY_BYTES } from "../../../core/limits.ts";
import { isFields } from "../../../producers/events/parse-event.ts";
import type { Operations } from "../operation.ts";
import * as shape from "../shapes.ts";

const { AFTER, FRESHNESS, IDENTIFIER, PAGING, SUBJECT, TEXT, TIME, VIEWER } = shape;

const ATTRIBUTES = z.unknown().refine(isFields).meta({ type: "object" });
const CONTENT = {
  body: TEXT.max(MAX_POST_BODY_BYTES).describe(`At most ${MAX_POST_BODY_BYTES} bytes`),
  audience: z.array(IDENTIFIER).max(MAX_AUDIENCE).nullish().describe("Who sees it besides its author. Null: all."),
  attributes: ATTRIBUTES.nullish().describe(`Your own fields, in at most ${MAX_ATTRIBUTE_BYTES} bytes of JSON`),
};
const SHOWN = {
  id: TEXT,
  subject: SUBJECT,
  author: TEXT,
  body: TEXT,
  attributes: ATTRIBUTES,
  audience: z.array(TEXT).nullable(),
  time: TIME,
  editedAt: TIME.nullable(),
  counts: shape.METRIC_COUNTS,
  viewer: shape.VIEWER_STATES,
};
const PAGE = shape.list(shape.named("Post", z.object(SHOWN)), FRESHNESS);
const APPENDED = { status: 202, answer: z.object({ id: TEXT, subject: SUBJECT, time: TIME, ...shape.WRITTEN }) };

export const POSTS: Operations = {
  "POST /v1/posts": {
    id: "createPost",
    summary: "Publish a post",
    body: z.strictObject({ author: IDENTIFIER, id: IDENTIFIER.nullish(), time: TIME.nullish(), ...CONTENT }),
    takesKey: true,
    ...APPENDED,
    errors: [422],
  },
  "GET /v1/posts/:id": {
    id: "getPost",
    summary: "One post, if the viewer may see it",
    query: { ...VIEWER, ...AFTER },
    answer: z.object({ ...SHOWN, ...FRESHNESS }),
    errors: [404],
  },
  "PATCH /v1/posts/:id": {
    id: "editPost",
    summary: "Replace the fields that are given. The post is not looked up.",
    body: z.strictObject(CONTENT).partial().meta({ minProperties: 1 }),
    takesKey: true,
    ...APPENDED,
  },
  "DELETE /v1/posts/:id": { id: "deletePost", summary: "Delete a post. It is not looked up.", ...APPENDED },
  "GET /v1/users/:user/posts": {
    id: "listPosts",
    summary: "An author's own posts, newest first",
    query: { ...VIEWER, ...PAGING, ...AFTER },
    answer: PAGE,
  },
  "GET /v1/users/:user/feed": {
    id: "getFeed",
    summary: "The posts of a user and of those they follow, newest first",
    query: { ...PAGING, ...AFTER },
    answer: PAGE,
  },
};
