import type { Difference } from "../../core/audit/runs.ts";
import { readFloor } from "../../core/counts/floor.ts";
import { countsFolder, LINKS_FOLDER, PUBLIC_LINKS } from "../../schemas/archive-layout.ts";
import type { DerivedFile } from "../../schemas/commits.ts";
import type { Archive } from "../archive/archive.ts";
import type { Commits } from "../archive/commits.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import { filesOfTables, publicChanges, tableCommits } from "../job/table-commits.ts";
import { filesOfLinks, linksCommits } from "../links/links-table.ts";

interface Table<State> {
  folder: string;
  commits: Commits<State>;
  filesOf(state: State): DerivedFile[];
  listPublic(): Promise<string[]>;
}

/** The files of a partition's tables that are lost, damaged or stray. The table of links goes with the first partition. */
export async function checkTables({ archive, history }: WholeLogPorts, partition: number): Promise<Difference[]> {
  // Only a run that makes tables leaves a witness.
  const isExpected = (await readFloor(history, partition))?.witness !== undefined;
  const counts = await check(archive, isExpected, {
    folder: countsFolder(partition),
    commits: tableCommits(archive, partition),
    filesOf: filesOfTables,
    listPublic: () => publicChanges(archive, partition),
  });
  if (partition > 0) return counts;
  const links = await check(archive, false, {
    folder: LINKS_FOLDER,
    commits: linksCommits(archive),
    filesOf: filesOfLinks,
    listPublic: () => archive.store.list(PUBLIC_LINKS),
  });
  return [...counts, ...links];
}

async function check<State>(archive: Archive, isExpected: boolean, table: Table<State>): Promise<Difference[]> {
  const { folder, commits } = table;
  const commit = await commits.latest();
  await commits.settle(commit);
  const files = commit.state ? table.filesOf(commit.state) : [];
  const known = new Set(files.map(({ name }) => name));
  const lost = (await archive.check(files)).flatMap(({ name, state }) => (state === "sound" ? [] : name));
  if (!commit.state && (isExpected || commit.number > 0)) lost.push(folder);
  const stray = (await table.listPublic()).filter((name) => !known.has(name));
  // A run has replaced files meanwhile.
  if (await commits.isOvertaken(commit)) return check(archive, isExpected, table);
  return [
    ...lost.map((value) => ({ subject: "tables", value, served: "lost or damaged", correct: "made again" })),
    ...stray.map((value) => ({ subject: "tables", value, served: "stray", correct: "removed" })),
  ];
}
