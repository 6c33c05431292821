import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { Halt } from "../../core/errors.ts";
import { type ArchiveFile, IMPORT_FOLDER, IMPORT_NAME, MARKS_FOLDER } from "../../schemas/archive-layout.ts";
import { IMPORT_PROGRESS, type ImportProgress } from "../../schemas/import-progress.ts";
import type { Archive } from "../archive/archive.ts";
import { IS_RECORD } from "../archive/archive-rows.ts";
import { sha256Of } from "../archive/checksums.ts";
import { saveJson } from "../archive/save-json.ts";
import type { WholeLogPorts } from "../archive/whole-log.ts";
import { readParquet, recordsIn } from "../sql/sql-text.ts";

const START_AGAIN =
  "Use a new TALLYHOUSE_DATA_DIR, and in cluster mode a new TALLYHOUSE_NAMESPACE and TALLYHOUSE_ARCHIVE too.";

export const chainName = ({ topic, partition }: Pick<ArchiveFile, "topic" | "partition">): string =>
  `${topic}-${partition}`;

/**
 * Where an import goes on, given the other archive's files by chain. Halts unless this installation is empty, or has only
 * ever taken that same archive, with nobody erased from it since. This one's log must be archived.
 */
export async function resumeImport(
  ports: WholeLogPorts,
  source: Archive,
  chains: Map<string, ArchiveFile[]>,
): Promise<ImportProgress> {
  const earlier = await readImportProgress(ports.archive);
  if (!earlier && (await hasEvents(ports))) throw notEmpty("already has events");
  const marks = (await source.store.list(MARKS_FOLDER)).length;
  const progress: ImportProgress = {
    id: earlier?.id ?? randomBytes(6).toString("hex"),
    chains: {},
    marks,
    checksums: {},
  };
  for (const [name, files] of chains) {
    const firstArrival = await firstArrivalOf(ports, source, files);
    progress.chains[name] = { firstArrival, next: earlier?.chains[name]?.next ?? 0 };
  }
  for (const { name } of [...chains.values()].flat()) {
    if (marks > 0 && !earlier?.checksums[name]) continue;
    progress.checksums[name] = await sha256Of(await source.store.localPath(name));
    await source.release([{ name }]);
  }
  if (earlier) requireSame(earlier, progress);
  await saveImportProgress(ports, progress);
  return progress;
}

function requireSame(earlier: ImportProgress, now: ImportProgress): void {
  if (
    Object.entries(earlier.chains).some(([name, { firstArrival }]) => now.chains[name]?.firstArrival !== firstArrival)
  ) {
    throw notEmpty("has the events of a different one");
  }
  const isRewritten = Object.entries(earlier.checksums).some(([name, sha256]) => now.checksums[name] !== sha256);
  if (!isRewritten && (earlier.marks === 0 || now.marks === earlier.marks)) return;
  throw new Halt(
    "source-rewritten",
    `That archive has had an erasure, a deletion or a repair since the last replay, and this installation has what it removed. ${START_AGAIN}`,
  );
}

export function saveImportProgress({ archive, engine }: WholeLogPorts, progress: ImportProgress): Promise<void> {
  return saveJson(engine, progress, (file) => archive.store.replace(IMPORT_NAME, file));
}

async function readImportProgress({ store }: Archive): Promise<ImportProgress | undefined> {
  if (!(await store.list(IMPORT_FOLDER)).includes(IMPORT_NAME)) return undefined;
  const text = await readFile(await store.localPath(IMPORT_NAME), "utf8");
  try {
    return IMPORT_PROGRESS.parse(JSON.parse(text));
  } catch (cause) {
    throw new Halt("import-damaged", `${IMPORT_NAME} in the archive cannot be read. ${START_AGAIN}`, { cause });
  }
}

async function firstArrivalOf(
  { engine }: WholeLogPorts,
  source: Archive,
  files: ArchiveFile[],
): Promise<number | null> {
  const sql = `SELECT min(epoch_ms(arrived)) AS at FROM ${readParquet(await source.paths(files.slice(0, 1)))}`;
  return (await engine.session((session) => session.all<{ at: number | null }>(sql)))[0]?.at ?? null;
}

async function hasEvents({ archive, engine }: WholeLogPorts): Promise<boolean> {
  for await (const { paths } of archive.batches(await archive.files("activity"))) {
    const sql = `SELECT 1 FROM ${recordsIn(paths)} WHERE ${IS_RECORD} LIMIT 1`;
    if ((await engine.session((session) => session.all(sql))).length > 0) return true;
  }
  return false;
}

const notEmpty = (why: string): Halt =>
  new Halt("not-empty", `This installation ${why}, so it cannot take another's archive. ${START_AGAIN}`);
