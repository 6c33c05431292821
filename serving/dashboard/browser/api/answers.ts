import type { Freshness } from "../../../../producers/client/types.ts";

/** What the dashboard uses of the administrators' routes. */

type Step = "received" | "duplicates" | "retracted" | "reset" | "bots" | "superseded" | "opening" | "total" | "live";

export interface Source {
  events: number;
  firstOffset: number;
  lastOffset: number;
}

export interface Explanation extends Freshness {
  matches: boolean;
  metrics: Record<string, Record<Step, number> & { served: number | null }>;
  partition: number;
  upTo: { offset: number };
  reconciledUpTo: { offset: number };
  files: (Source & { name: string })[];
  fileCount: number;
  unarchived: Source | null;
  retractions: string[];
}

export interface Reconciled {
  run: string;
  events: number;
  drift: number;
}

export interface Run extends Reconciled {
  startedAt: string;
  finished: boolean | null;
  durationMs: number;
}

export interface DeadLetter {
  id: string;
  arrived: string | null;
  reason: string;
  bytes: number;
}

export type StageName = "counts" | "feeds" | "archive" | "reconcile";

/** A figure is null when its store cannot say, and `problems` then has the cause. */
export interface Pipeline {
  at: string;
  mode: "embedded" | "cluster";
  spool: { bytes: number | null };
  log: { records: number | null };
  stages: Record<StageName, { records: number | null; lag: number | null; asOf: string | null }>;
  lastReconcile: Run | null;
  deadLetters: number | null;
  problems: string[];
}
