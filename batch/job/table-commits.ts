import {
  changesName,
  countsFolder,
  PUBLIC_CHANGES,
  parseCommitted,
  partitionOfChanges,
} from "../../schemas/archive-layout.ts";
import { COUNT_TABLES, type CountTables, type Publication } from "../../schemas/commits.ts";
import type { Archive } from "../archive/archive.ts";
import { type Commit, type Commits, newFileId } from "../archive/commits.ts";

export const filesOfTables = ({ changes, members, totals }: CountTables) => [...changes, ...members, ...totals];

export const tableCommits = (archive: Archive, partition: number): Commits<CountTables> =>
  archive.commits({ folder: countsFolder(partition), shape: COUNT_TABLES, filesOf: filesOfTables });

export async function publicChanges({ store }: Archive, partition: number): Promise<string[]> {
  return (await store.list(PUBLIC_CHANGES)).filter((name) => partitionOfChanges(name) === partition).sort();
}

/**
 * Makes a job's tables the partition's, and gives their new changes public names. False if another run has come first.
 * One that `sweeps` also drops the partition's public files that no commit knows, such as those of a restored backup.
 */
export async function commitTables(
  archive: Archive,
  partition: number,
  base: Commit<CountTables>,
  { tables, sweeps }: { tables: CountTables; sweeps: boolean },
): Promise<boolean> {
  const moves: Publication["moves"] = [];
  const changes = tables.changes.map((file) => {
    if (file.name.startsWith(PUBLIC_CHANGES)) return file;
    const name = changesName(file.day, partition, newFileId());
    moves.push({ from: file.name, to: name });
    return { ...file, name };
  });
  // A backup that was copied over the archive has also brought an old commit back.
  const hadOthers = base.listed.filter((name) => parseCommitted(name).write === undefined).length > 1;
  const earlier =
    sweeps || hadOthers ? await publicChanges(archive, partition) : (base.state?.changes ?? []).map(({ name }) => name);
  const kept = new Set(changes.map(({ name }) => name));
  const commits = tableCommits(archive, partition);
  const dropped = earlier.filter((name) => !kept.has(name));
  const commit = await commits.commit(base, { ...tables, changes }, { moves, dropped });
  if (commit) await commits.settle(commit);
  return commit !== undefined;
}
