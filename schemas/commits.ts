import { z } from "zod";

/** The files that say which derived files of the archive are the current ones. */

/** `sha256` is that of `body` as compact JSON. The format's version is in the file's name. */
export const COMMIT_FILE = z.object({ sha256: z.string(), body: z.unknown() });

/** What is left to do in the public folders once a commit stands. */
export const PUBLICATION = z.object({
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  dropped: z.array(z.string()),
});
export type Publication = z.infer<typeof PUBLICATION>;

const DERIVED_FILE = z.object({ name: z.string(), sha256: z.string(), rows: z.int() });
export type DerivedFile = z.infer<typeof DERIVED_FILE>;

/** A raw file, or with a checksum a merged copy of several. It has the records from `first` up to `next`. */
const SEGMENT = DERIVED_FILE.partial({ sha256: true }).extend({
  first: z.int(),
  next: z.int(),
  /** Of its bodies and dead letters. */
  textBytes: z.int(),
  /** The days since 1970, in UTC, that its records' times fall on, as runs of a first and a last. */
  days: z.array(z.tuple([z.int(), z.int()])),
  /** Of the known kinds, those that it has. */
  kinds: z.array(z.string()),
});
export type Segment = z.infer<typeof SEGMENT>;

/** A partition's chain up to the raw file `last`. Commands are only read in order, and have no segments. */
export const CATALOG = z.object({ last: z.string().nullable(), segments: z.array(SEGMENT) });
export type Catalog = z.infer<typeof CATALOG>;

const DAY_FILE = DERIVED_FILE.extend({ day: z.string() });
export type DayFile = z.infer<typeof DAY_FILE>;

/** What the job has made of a partition's records before `cut`. */
export const COUNT_TABLES = z.object({
  cut: z.int(),
  changes: z.array(DAY_FILE),
  members: z.array(DERIVED_FILE),
  totals: z.array(DERIVED_FILE),
});
export type CountTables = z.infer<typeof COUNT_TABLES>;

/** `size` is about how many characters its links have. */
const LINKS_FILE = DERIVED_FILE.extend({ size: z.int() });
export type LinksFile = z.infer<typeof LINKS_FILE>;

/** The links as the commands before `cut` have left them, or later ones. Those that have `ended` are in private files. */
export const LINKS_TABLE = z.object({ cut: z.int(), files: z.array(LINKS_FILE), ended: z.array(LINKS_FILE) });
export type LinksTable = z.infer<typeof LINKS_TABLE>;
