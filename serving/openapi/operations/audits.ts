import { z } from "zod";
import * as limits from "../../../core/limits.ts";
import { NAME } from "../../../schemas/text.ts";
import type { Operations } from "../operation.ts";
import { AFTER, COUNT, FRESHNESS, list, named, PAGING, SUBJECT, TEXT, TIME, TIME_OR_DAY } from "../shapes.ts";

const REASON = z.string().max(limits.MAX_REASON_LENGTH).nullable().default(null);
export const RETRACTION = z.strictObject({
  where: z
    .string()
    .trim()
    .min(1)
    .max(limits.MAX_CONDITION_LENGTH)
    .meta({ description: "An SQL condition on the view `events`", examples: ["actor LIKE 'farm-%'"] }),
  reason: REASON,
  dryRun: z.boolean().default(false),
  exposePosts: z.boolean().default(false).describe("Lets it void the deletion of a post, or an edit of its audience"),
  timeout: z.int().min(1).max(limits.MAX_QUERY_SECONDS).default(limits.DEFAULT_QUERY_SECONDS).describe("In seconds"),
});
export const UNDOING = z.strictObject({ reason: REASON });
export const ERASURE = z.strictObject({
  actor: NAME,
  trimLog: z.boolean().default(false).describe("Whether to delete the reconciled part of the log now"),
});
export const RUN = z.strictObject({ full: z.boolean().default(false) });
export const RETRY = z.strictObject({
  ids: z.array(z.string()).max(limits.MAX_PAGE_ITEMS).default([]).describe("Default: all"),
});
export const DISMISSAL = z
  .strictObject({
    ids: z.array(z.string()).max(limits.MAX_PAGE_ITEMS).default([]),
    all: z.boolean().default(false).describe("In place of `ids`"),
  })
  .refine(({ ids, all }) => (all ? ids.length === 0 : ids.length > 0), "Give either ids or all");

const counts = (...names: string[]) => Object.fromEntries(names.map((name) => [name, COUNT]));

const POSITION = named("Position", z.object(counts("generation", "offset")));
const SOURCE = z.object(counts("events", "firstOffset", "lastOffset"));
const EXPLANATION = z.object({
  subject: SUBJECT,
  ...FRESHNESS,
  matches: z.boolean().describe("Whether every total equals the one that is served"),
  metrics: z.record(
    TEXT,
    z.object({
      ...counts("received", "duplicates", "retracted", "reset", "bots", "superseded", "opening", "total"),
      live: z.int().describe("The part of `total` that has not been reconciled"),
      served: COUNT.nullable(),
    }),
  ),
  ...counts("partition", "fileCount"),
  files: z.array(SOURCE.extend({ name: TEXT })),
  unarchived: SOURCE.nullable(),
  retractions: z.array(TEXT),
  upTo: POSITION,
  reconciledUpTo: POSITION,
});

const SIGNED = { author: TEXT, reason: TEXT.nullable(), time: TIME };
const LISTED_RETRACTION = named(
  "Retraction",
  z.object({
    id: TEXT,
    ...SIGNED,
    where: TEXT.optional(),
    events: COUNT.optional(),
    arrivedBy: COUNT.optional().describe("When the last of its events reached the log, in epoch milliseconds"),
    undone: z.object(SIGNED).nullable(),
  }),
);

const VALUE = z.union([z.number(), TEXT]);
const CORRECTIONS = z.array(
  named("Correction", z.object({ subject: TEXT, value: TEXT, served: VALUE, correct: VALUE })),
);
const OUTCOME = { run: TEXT, ...counts("events", "drift"), deadLetters: COUNT.optional() };
const TIMED = { ...OUTCOME, startedAt: TIME, durationMs: z.number() };
const LISTED_CORRECTIONS = CORRECTIONS.optional().describe("Left out of a list");
const REPORT = z.object({
  ...TIMED,
  ...counts("version", "partition"),
  full: z.boolean(),
  from: POSITION,
  to: POSITION,
  liveCompared: z.boolean(),
  corrections: LISTED_CORRECTIONS,
});
export const FINISHED = z
  .boolean()
  .nullable()
  .describe("False while it runs, and if it died. Null for a run without a plan that did not do every partition.");
const PAST_RUN = named(
  "Run",
  z.object({
    ...TIMED,
    finished: FINISHED,
    planned: z.array(COUNT).nullable().describe("The partitions that it set out to do"),
    partitions: z.array(REPORT).describe("Those that are done"),
    attempts: z
      .array(z.object({ ...counts("partition", "drift"), startedAt: TIME, corrections: LISTED_CORRECTIONS }))
      .describe("Those that found drift and have not finished. The run's `drift` includes theirs."),
  }),
);

export const AUDITS: Operations = {
  "GET /v1/counts/:subject/explain": {
    id: "explain",
    summary: "How each total comes from the raw events",
    query: { asOf: TIME_OR_DAY.optional().describe("Leaves out what reached the log later"), ...AFTER },
    answer: EXPLANATION,
  },
  "POST /v1/retractions": {
    id: "retract",
    summary: "Void the events that match a condition",
    body: RETRACTION,
    takesKey: true,
    answer: z.object({
      id: TEXT.nullable().describe("Null if nothing was voided"),
      dryRun: z.boolean(),
      ...counts("events", "subjects", "totals"),
      changes: z.array(z.object({ subject: SUBJECT, metric: TEXT, ...counts("before", "after") })),
      exposed: z.array(SUBJECT).describe("Posts that come back, or lose an edit of their audience"),
    }),
    errors: [422],
  },
  "GET /v1/retractions": {
    id: "listRetractions",
    summary: "The retractions",
    query: PAGING,
    answer: list(LISTED_RETRACTION),
  },
  "DELETE /v1/retractions/:id": {
    id: "undoRetraction",
    summary: "Let a retraction's events count again",
    body: UNDOING.optional(),
    answer: LISTED_RETRACTION,
    errors: [404],
  },
  "POST /v1/erasures": {
    id: "erase",
    summary: "Remove a person from every store",
    body: ERASURE,
    answer: z.object({
      id: TEXT,
      finishedAt: TIME,
      removed: z.record(TEXT, COUNT).describe("Records of the archive, by what became of them"),
      ...counts("files", "historyRows", "rejectedRows"),
      unreached: z
        .array(
          z.object({
            place: TEXT,
            remedy: TEXT,
            failed: z.boolean().describe("Whether an erasure can reach the place, and this one did not"),
          }),
        )
        .describe("The places that may still hold the person"),
      lastCopies: z.object({
        logTrimmedAfter: TIME.nullable(),
        kafkaFilesBy: TIME.nullable(),
        hbaseFilesBy: TIME.nullable(),
      }),
    }),
  },
  "POST /v1/runs": {
    id: "reconcile",
    summary: "Reconcile now",
    body: RUN.optional(),
    answer: z.object({ ...OUTCOME, corrections: CORRECTIONS }),
  },
  "GET /v1/runs": { id: "listRuns", summary: "The reconciles, newest first", query: PAGING, answer: list(PAST_RUN) },
  "GET /v1/runs/:id": { id: "getRun", summary: "One reconcile, with its corrections", answer: PAST_RUN, errors: [404] },
  "GET /v1/dead-letters": {
    id: "listDeadLetters",
    summary: "The records of the log that could not be counted",
    query: PAGING,
    answer: list(z.object({ id: TEXT, arrived: TIME, reason: TEXT, bytes: COUNT, raw: TEXT.describe("In base64") })),
  },
  "POST /v1/dead-letters/retry": {
    id: "retryDeadLetters",
    summary: "Append those that can be read now",
    body: RETRY.optional(),
    answer: z.object({ ...counts("retried", "failed"), failures: z.array(z.object({ id: TEXT, reason: TEXT })) }),
  },
  "POST /v1/dead-letters/dismiss": {
    id: "dismissDeadLetters",
    summary: "Give up on some. Their bytes stay in the archive.",
    body: DISMISSAL,
    answer: z.object(counts("dismissed")),
  },
};
