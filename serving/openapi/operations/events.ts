import { z } from "zod";
import { MAX_EVENT_RANGE_DAYS, MAX_EVENTS_PER_REQUEST } from "../../../core/limits.ts";
import { DIMENSIONS } from "../../../schemas/activity.ts";
import type { Operations } from "../operation.ts";
import * as shape from "../shapes.ts";

const { COUNT, IDENTIFIER, SUBJECT, TEXT, TIME } = shape;

const EVENT = shape.named(
  "Event",
  z.looseObject({
    type: TEXT.meta({ description: "click, view, like, unlike, follow, post and so on", examples: ["click"] }),
    subject: SUBJECT,
    id: IDENTIFIER.nullish().describe("Events with one subject and id, within 24 hours, count once"),
    time: z
      .union([TIME, z.number().min(0)])
      .nullish()
      .describe("A number is epoch seconds or milliseconds"),
    actor: IDENTIFIER.nullish().describe("Required for toggles, except comments"),
    commentId: IDENTIFIER.nullish(),
    country: TEXT.regex(/^[A-Za-z]{2}$/).nullish(),
    referrer: TEXT.nullish().describe("Only its host is kept"),
    userAgent: TEXT.nullish(),
    bot: z.boolean().nullish().describe("For a tally. It overrides what userAgent suggests."),
    amount: z.literal(1).nullish().describe("Each event counts once, so any other is rejected"),
  }),
);

const RECEIVED = z.object({
  id: TEXT,
  type: TEXT,
  subject: SUBJECT,
  time: TIME,
  actor: TEXT.nullable(),
  member: TEXT.nullable(),
  amount: z.int(),
  bot: z.boolean(),
  ...Object.fromEntries(DIMENSIONS.map((name) => [name, TEXT.nullable()])),
  arrived: TIME,
  partition: COUNT,
  offset: COUNT,
});

export const EVENTS: Operations = {
  "POST /v1/events": {
    id: "sendEvents",
    summary: "Append one event, an array, or NDJSON. It is refused only if none is valid.",
    body: z.union([EVENT, z.array(EVENT).min(1).max(MAX_EVENTS_PER_REQUEST)]),
    bodyTypes: ["application/x-ndjson"],
    takesKey: true,
    status: 202,
    answer: z.object({ accepted: COUNT, rejected: shape.REJECTED, ...shape.WRITTEN }),
  },
  "GET /v1/subjects/:subject/events": {
    id: "listEvents",
    summary: `A subject's events as they were received, for at most ${MAX_EVENT_RANGE_DAYS} days`,
    query: {
      from: shape.TIME_OR_DAY.optional().describe("Default: a day before `to`"),
      to: shape.TIME_OR_DAY.optional().describe("Exclusive"),
      ...shape.PAGING,
      ...shape.AFTER,
    },
    answer: shape.list(RECEIVED, shape.DOUBTS),
  },
};
