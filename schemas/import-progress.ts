import { z } from "zod";

const CHAIN = z.object({
  /** That of its first record, by which the same chain is known again. */
  firstArrival: z.int().nullable(),
  /** All of its records before this position have been appended. */
  next: z.int(),
});

export const IMPORT_PROGRESS = z.object({
  /** Begins the names of the import's producers. */
  id: z.string(),
  /** By `TOPIC-PARTITION`. */
  chains: z.record(z.string(), CHAIN),
  /** How many marks the other archive had. Each erasure adds one. */
  marks: z.int(),
  /** An archive of version 0.1 has none. So its files' checksums are kept, by name. */
  checksums: z.record(z.string(), z.string()),
});
export type ImportProgress = z.infer<typeof IMPORT_PROGRESS>;

/** The producers of imported records begin so. */
export const IMPORT_PRODUCERS = "replay-";
