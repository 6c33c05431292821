import { join } from "node:path";
import { unlessMissing } from "../../core/errors.ts";
import type { ArchiveStore } from "../../core/ports/archive-store.ts";
import { cutOfSnapshot, snapshotFolder, snapshotName } from "../../schemas/archive-layout.ts";
import type { Position } from "../../schemas/log/position.ts";
import { CHECKSUM_METADATA, inspect, seal } from "../archive/checksums.ts";
import type { Session } from "../sql/engine.ts";
import { literal, readParquet } from "../sql/sql-text.ts";

/**
 * Every member's latest word at a cut, so that a run need not read all earlier words. A snapshot is only a shortcut:
 * without one that its checksum proves, the words are read from the archive.
 */

const SAID = "subject, metric, member, kind, ms, pos";
export const WORD_COLUMNS = `${SAID}, since`;
/** The same columns, from a record of the archive. */
export const RECORD_AS_WORD = `${SAID}, ms AS since`;

/** The one before the newest stays, for a run that started from it. */
const SNAPSHOTS_KEPT = 2;

export interface Snapshot {
  cut: Position;
  /** A relation with the word columns. */
  words: string;
}

export const NO_SNAPSHOT: Snapshot = {
  cut: 0,
  words:
    "(SELECT '' AS subject, '' AS metric, '' AS member, '' AS kind, 0::BIGINT AS ms, 0::BIGINT AS pos, 0::BIGINT AS since LIMIT 0)",
};

async function snapshotCuts(store: ArchiveStore, partition: number): Promise<Position[]> {
  const cuts = (await store.list(snapshotFolder(partition))).map(cutOfSnapshot);
  return cuts.filter(Number.isFinite).sort((a, b) => b - a);
}

export async function latestSnapshot(store: ArchiveStore, partition: number, atMost: Position): Promise<Snapshot> {
  const cut = (await snapshotCuts(store, partition)).find((each) => each <= atMost);
  if (cut === undefined) return NO_SNAPSHOT;
  const path = await store.localPath(snapshotName(partition, cut));
  const inspected = await unlessMissing(inspect(path));
  return inspected?.kind === "sound" ? { cut, words: readParquet([path]) } : NO_SNAPSHOT;
}

export async function saveSnapshot(
  store: ArchiveStore,
  session: Session,
  partition: number,
  { cut, words }: Snapshot,
): Promise<void> {
  const file = join(session.folder, "members.parquet");
  await session.run(
    `COPY (SELECT ${WORD_COLUMNS} FROM ${words} ORDER BY subject) TO ${literal(file)} 
     (FORMAT parquet, KV_METADATA {${CHECKSUM_METADATA}})`,
  );
  await seal(file);
  await store.createIfAbsent(snapshotName(partition, cut), file);
  for (const old of (await snapshotCuts(store, partition)).slice(SNAPSHOTS_KEPT)) {
    await store.remove(snapshotName(partition, old));
  }
}
