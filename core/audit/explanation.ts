import { z } from "zod";
import { AMOUNT, amountsOf, COUNT, countsOf, FRESHNESS, SUBJECT, TEXT } from "../shapes.ts";
import { POSITION } from "./runs.ts";

/** Why an event is not part of its total. The first that applies is its fate. */
export const FATES = ["duplicates", "retracted", "reset", "bots", "superseded"] as const;
export type Fate = (typeof FATES)[number] | "counted";

/** `received`, less each of the fates, plus `opening`, is `total`. For a sum they are amounts, and otherwise events. */
const SUM = z.object({
  ...amountsOf("received", ...FATES, "opening", "total"),
  live: AMOUNT.describe("The part of `total` that has not been reconciled"),
});
export type Sum = z.infer<typeof SUM>;

const SOURCE = z.object(countsOf("events", "firstOffset", "lastOffset"));
export type Source = z.infer<typeof SOURCE>;

const DERIVATION = z.object({
  metrics: z.record(TEXT, SUM),
  bots: z
    .array(z.object({ name: TEXT.nullable().describe("Null if it gave none"), metric: TEXT, events: COUNT }))
    .describe("The bots that were left out most often"),
  ...countsOf("partition", "fileCount"),
  files: z.array(SOURCE.extend({ name: TEXT })).describe("The newest of the files with events of the subject"),
  unarchived: SOURCE.nullable().describe("The events that are only in the log so far"),
  retractions: z.array(TEXT).describe("Those that have voided events of the subject and stand"),
});
export type Derivation = z.infer<typeof DERIVATION>;

export const EXPLANATION = z.object({
  subject: SUBJECT,
  ...FRESHNESS,
  matches: z.boolean().describe("Whether every total equals the one that is served"),
  ...DERIVATION.shape,
  metrics: z.record(TEXT, SUM.extend({ served: AMOUNT.nullable() })),
  upTo: POSITION,
  reconciledUpTo: POSITION,
});
export type Explanation = z.infer<typeof EXPLANATION>;
