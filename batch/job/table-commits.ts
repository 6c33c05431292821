import { changesName, countsFolder, PUBLIC_CHANGES, partitionOfChanges } from "../../schemas/archive-layout.ts";
import { COUNT_TABLES, type CountTables, type Publication } from "../../schemas/commits.ts";
import type { Archive } from "../archive/archive.ts";
import { type Commit, type Commits, newFileId } from "../archive/commits.ts";

export const filesOfTables = ({ changes, members, totals }: CountTables) => [...changes, ...members, ...totals];

export const tableCommits = (archive: Archive, partition: number): Commits<CountTables> =>
  archive.commits({ folder: countsFolder(partition), shape: COUNT_TABLES, filesOf: filesOfTables });

/**
 * Makes a job's tables the partition's, and gives their new changes public names. False if another run has come first.
 * Tables that were made from scratch replace whatever the partition has in the public folder.
 */
export async function commitTables(
  archive: Archive,
  partition: number,
  base: Commit<CountTables>,
  { tables, isFromScratch }: { tables: CountTables; isFromScratch: boolean },
): Promise<boolean> {
  const moves: Publication["moves"] = [];
  const changes = tables.changes.map((file) => {
    if (file.name.startsWith(PUBLIC_CHANGES)) return file;
    const name = changesName(file.day, partition, newFileId());
    moves.push({ from: file.name, to: name });
    return { ...file, name };
  });
  const earlier = isFromScratch
    ? (await archive.store.list(PUBLIC_CHANGES)).filter((name) => partitionOfChanges(name) === partition)
    : (base.state?.changes ?? []).map(({ name }) => name);
  const kept = new Set(changes.map(({ name }) => name));
  const commits = tableCommits(archive, partition);
  const dropped = earlier.filter((name) => !kept.has(name));
  const commit = await commits.commit(base, { ...tables, changes }, { moves, dropped });
  if (commit) await commits.settle(commit);
  return commit !== undefined;
}
