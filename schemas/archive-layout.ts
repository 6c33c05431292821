import type { Topic } from "./avro.ts";
import { type Position, positionOf } from "./log/position.ts";
import type { Witness } from "./log/witness.ts";

/** A file's place in its partition's chain, all read from its name. */
export interface ArchiveFile {
  name: string;
  topic: Topic;
  generation: number;
  /** The UTC day on which its first record reached the log. */
  day: string;
  partition: number;
  firstOffset: number;
}

/** The key-value metadata in a file's Parquet footer. */
export interface Footer {
  nextOffset: number;
  partitions: number;
  /** Of its last record. */
  witness?: Witness | undefined;
}

export const FOOTER_KEYS = {
  /** The version of its topic's schema, so that no process rewrites a file without a column that it does not know. */
  format: "tallyhouse.format",
  nextOffset: "tallyhouse.next_offset",
  partitions: "tallyhouse.partitions",
  witness: "tallyhouse.witness",
  /** The SHA-256 of the whole file as it is with 64 zeros in this place. */
  checksum: "tallyhouse.sha256",
} as const;

const NAME = /^(activity|commands)\/log=(\d+)\/day=(\d{4}-\d\d-\d\d)\/partition=(\d+)\/(\d+)\.parquet$/;

export function archiveFile(place: Omit<ArchiveFile, "name">): ArchiveFile {
  const { topic, generation, day, partition, firstOffset } = place;
  const offset = String(firstOffset).padStart(13, "0");
  return { ...place, name: `${topic}/log=${generation}/day=${day}/partition=${partition}/${offset}.parquet` };
}

export function parseArchiveName(name: string): ArchiveFile | undefined {
  const parts = NAME.exec(name);
  if (!parts) return undefined;
  const [, topic, generation, day = "", partition, firstOffset] = parts;
  return {
    name,
    topic: topic as Topic,
    generation: Number(generation),
    day,
    partition: Number(partition),
    firstOffset: Number(firstOffset),
  };
}

export function startOf(file: ArchiveFile): Position {
  return positionOf(file.generation, file.firstOffset);
}

/** Snapshots and reports lie outside the topics' folders and do not end in `.parquet`, so no glob finds them. */
export const snapshotFolder = (partition: number): string => `_snapshots/${partition}`;
export const snapshotName = (partition: number, cut: Position): string =>
  `${snapshotFolder(partition)}/${cut}.v1.members`;
export const cutOfSnapshot = (name: string): Position => Number(/(\d+)\.v1\.members$/.exec(name)?.[1] ?? Number.NaN);
export const REPORTS_FOLDER = "_reports";
export const reportName = (run: string, partition: number): string => `${REPORTS_FOLDER}/${run}/${partition}.json`;
export const planName = (run: string): string => `${REPORTS_FOLDER}/${run}/v1.plan`;
export const attemptName = (run: string, partition: number, cut: Position): string =>
  `${REPORTS_FOLDER}/${run}/${partition}.${cut}.v1.attempt`;
export const isReport = (name: string): boolean => name.endsWith(".json");
export const isPlan = (name: string): boolean => name.endsWith("/v1.plan");
export const isAttempt = (name: string): boolean => name.endsWith(".v1.attempt");
export const runOfReport = (name: string): string => name.split("/")[1] ?? "";

/** For a file that was written without a checksum. The name says it all. */
export const CHECKSUMS_FOLDER = "_checksums";
export const checksumName = (file: string, sha256: string): string => `${CHECKSUMS_FOLDER}/${file}.${sha256}.json`;
export const fileOfChecksum = (name: string): string =>
  name.slice(CHECKSUMS_FOLDER.length + 1).replace(/\.\w+\.json$/, "");

/** For a partition whose files have no checksum, and were found to disagree with another store. */
export const DISPUTES_FOLDER = "_disputes";
export const disputeName = (topic: Topic, partition: number): string => `${DISPUTES_FOLDER}/${topic}-${partition}.json`;

/** An installation's archive is the one that has the mark which its history names in this row. */
export const ARCHIVE_MARK_KEY = "x-archive";
export const markFolder = (id: string): string => `_marks/${id}`;
export const markName = (id: string): string => `${markFolder(id)}/mark.json`;

/** Has a file for each workspace whose deletion is under way. The name says it all. */
export const DELETIONS_FOLDER = "_deletions";
export const deletionName = (workspace: string): string => `${DELETIONS_FOLDER}/${workspace}.json`;
export const workspaceOfDeletion = (name: string): string | undefined => /([^/]+)\.json$/.exec(name)?.[1];

export const ERASURES_FOLDER = "_erasures";
export const erasureFolder = (id: string): string => `${ERASURES_FOLDER}/${id}`;
export const requestName = (id: string): string => `${erasureFolder(id)}/request.json`;
export const journalName = (id: string, part: string): string => `${erasureFolder(id)}/${part}.v1.journal`;
export const isRequest = (name: string): boolean => name.endsWith("/request.json");
export const isJournal = (name: string): boolean => name.endsWith(".v1.journal");
