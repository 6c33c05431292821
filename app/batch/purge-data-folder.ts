import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { FolderPurge } from "../../batch/corrections/removal/removal.ts";
import { removeFoldersOfDeadProcesses } from "../../batch/sql/scratch-folders.ts";
import { messageOf, unlessMissing } from "../../core/errors.ts";
import { prefixOf } from "../../schemas/access/workspace-names.ts";
import { archiveCacheDir, scratchDir, spoolDir } from "../data-folder.ts";
import { eraseRejects, type Removed, rejectsFiles } from "../files/rejects-files.ts";
import type { Installation } from "../installation.ts";

const AGAIN = "Mend that, and run this again.";
/** What a process that died while it wrote to an archive in a folder has left there. */
const ARCHIVE_DRAFT = /[/\\]\.[\da-f-]{36}\.draft$/;

/**
 * The last step of an erasure or a deletion: what the stores have deleted, and what was never in them. A place that fails does not
 * keep the others from being done. `startedAt` is when this attempt began, by the clock of the files.
 */
export async function purgeDataFolder(
  { settings, storeFiles, shipper }: Pick<Installation, "settings" | "storeFiles" | "shipper">,
  removed: Removed,
  startedAt: number,
): Promise<FolderPurge> {
  const { dataDir, archiveDir, remoteArchive } = settings;
  const purge: FolderPurge = { rejectedRows: 0, unreached: [] };
  async function attempt(place: string, task: () => Promise<unknown>): Promise<void> {
    await task().catch((error) =>
      purge.unreached.push({ place, remedy: `Not cleared: ${messageOf(error)}. ${AGAIN}` }),
    );
  }

  await attempt(`The rejects files of ${dataDir}`, async () => {
    for (const path of await rejectsFiles(dataDir)) {
      await attempt(path, async () => (purge.rejectedRows += await eraseRejects(path, removed)));
    }
  });
  await attempt(spoolDir(dataDir), () => shipper.empty());
  for (const file of storeFiles)
    await attempt(file.path, () => file.wipeRemains(removed.actor ?? prefixOf(removed.workspace)));
  await attempt(scratchDir(dataDir), () => purgeScratch(scratchDir(dataDir), startedAt));
  // The erasure has read every file that the archive has now, which renews its copy. The rest are of files that have gone.
  await attempt(archiveCacheDir(dataDir), async () => remove(await filesBefore(archiveCacheDir(dataDir), startedAt)));
  if (!remoteArchive) {
    await attempt(archiveDir, async () => remove(await filesBefore(archiveDir, startedAt, ARCHIVE_DRAFT)));
  }
  return purge;
}

async function purgeScratch(folder: string, startedAt: number): Promise<void> {
  await unlessMissing(removeFoldersOfDeadProcesses(folder));
  if ((await filesBefore(folder, startedAt)).length > 0) {
    throw new Error("it has files from before the erasure, of a process that seems to be running");
  }
}

/** Those under the folder that were last changed before the time. */
async function filesBefore(folder: string, time: number, pattern = /./): Promise<string[]> {
  const old: string[] = [];
  for (const name of (await unlessMissing(readdir(folder, { recursive: true }))) ?? []) {
    const path = join(folder, name);
    const found = pattern.test(path) ? await unlessMissing(stat(path)) : undefined;
    if (found?.isFile() && found.mtimeMs < time) old.push(path);
  }
  return old;
}

async function remove(paths: string[]): Promise<void> {
  for (const path of paths) await rm(path, { force: true });
}
