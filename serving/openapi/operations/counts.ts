import { z } from "zod";
import { DIMENSIONS } from "../../../schemas/activity.ts";
import { WINDOWS } from "../../counts/top.ts";
import type { Operations } from "../operation.ts";
import * as shape from "../shapes.ts";

const { AFTER, COUNT, DAY, FRESHNESS, SUBJECT, TEXT, TIME, list } = shape;

const OF_METRIC = { metric: shape.METRIC.default("click") };
const DAYS = { from: DAY.optional(), to: DAY.optional().describe("Exclusive") };
const SUBJECT_COUNTS = shape.named(
  "SubjectCounts",
  z.object({ subject: SUBJECT, counts: shape.METRIC_COUNTS, viewer: shape.VIEWER_STATES, ...FRESHNESS }),
);

export const COUNTS: Operations = {
  "GET /v1/counts/:subject": {
    id: "getCounts",
    summary: "Every metric of one subject",
    query: { ...shape.VIEWER, ...AFTER },
    answer: SUBJECT_COUNTS,
  },
  "GET /v1/counts": {
    id: "getManyCounts",
    summary: "The counts of several subjects, in the order asked",
    query: { ...shape.SUBJECTS, ...shape.VIEWER, ...AFTER },
    answer: z.object({ items: z.array(SUBJECT_COUNTS) }),
  },
  "GET /v1/counts/:subject/series": {
    id: "getSeries",
    summary: "One metric over time, zeros included",
    query: {
      ...OF_METRIC,
      interval: z.enum(["hour", "day"]).default("day"),
      tz: TEXT.optional().meta({ description: "An IANA zone. Default: the installation's.", examples: ["Asia/Tokyo"] }),
      from: shape.TIME_OR_DAY.optional().describe("Default: 24 hours or 30 days before `to`"),
      to: shape.TIME_OR_DAY.optional().describe("Exclusive. Default: now."),
      ...AFTER,
    },
    answer: list(z.object({ start: TIME, count: z.int() }), FRESHNESS),
  },
  "GET /v1/counts/:subject/breakdown": {
    id: "getBreakdown",
    summary: "A tally by one property of its events, largest first",
    query: { ...OF_METRIC, by: z.enum(DIMENSIONS), ...DAYS, ...shape.PAGING, ...AFTER },
    answer: list(
      z.object({
        value: TEXT.nullable().describe("Null is unknown"),
        count: COUNT,
        other: z.literal(true).optional().describe("Marks the values that a day had no room for"),
      }),
      FRESHNESS,
    ),
  },
  "GET /v1/counts/:subject/visitors": {
    id: "getVisitors",
    summary: "An estimate of a link's unique visitors on each day",
    query: { ...DAYS, ...AFTER },
    answer: list(z.object({ day: DAY, visitors: COUNT }), { estimate: z.literal(true), ...FRESHNESS }),
  },
  "GET /v1/top": {
    id: "getTop",
    summary: "The leading subjects of one kind",
    query: {
      kind: TEXT.default("link").describe("A subject's part before the colon"),
      ...OF_METRIC,
      window: z.enum(WINDOWS).default("today"),
      limit: shape.LIMIT,
      ...AFTER,
    },
    answer: list(z.object({ subject: SUBJECT, count: z.int() }), { from: TIME, to: TIME, ...FRESHNESS }),
  },
  "GET /v1/stream": {
    id: "streamCounts",
    summary: "Server-sent events with the subjects' counts, now and as they change",
    query: { ...shape.SUBJECTS, ...AFTER },
    answer: ["text/event-stream"],
  },
};
