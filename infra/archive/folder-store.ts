import { randomUUID } from "node:crypto";
import { copyFile, link, mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { unlessMissing } from "../../core/errors.ts";
import type { ArchiveStore } from "../../core/ports/archive-store.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import { unavailable } from "../server-address.ts";
import { type Entry, walkFolders } from "./walk-folders.ts";

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** An archive in a folder, whose file system must have hard links. */
export class FolderStore implements ArchiveStore {
  private readonly root: string;

  constructor(root: string) {
    this.root = resolve(root);
  }

  list(top: string, except?: KeyRange[]): Promise<string[]> {
    const entriesOf = async (folder: string): Promise<Entry[]> =>
      ((await unlessMissing(readdir(join(this.root, folder), { withFileTypes: true }))) ?? [])
        .filter(({ name }) => !name.startsWith("."))
        .map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
    return this.orOutage(() => walkFolders(entriesOf, top, except));
  }

  /** A link, unlike a rename, fails when the name is taken. */
  createIfAbsent(name: string, localFile: string): Promise<boolean> {
    return this.publish(name, localFile, (draft, path) =>
      link(draft, path).then(
        () => true,
        (error) => (codeOf(error) === "EEXIST" ? false : Promise.reject(error)),
      ),
    );
  }

  replace(name: string, localFile: string): Promise<void> {
    return this.publish(name, localFile, rename);
  }

  async localPath(name: string): Promise<string> {
    return join(this.root, name);
  }

  async release(): Promise<void> {}

  move(from: string, to: string): Promise<void> {
    const path = join(this.root, to);
    return this.orOutage(async () => {
      await mkdir(dirname(path), { recursive: true });
      await unlessMissing(rename(join(this.root, from), path));
      await unlessMissing(sync(path));
      await this.syncFoldersOf(path);
    });
  }

  remove(name: string): Promise<void> {
    return this.orOutage(() => rm(join(this.root, name), { force: true }));
  }

  removeFolder(folder: string): Promise<void> {
    return this.orOutage(() => rm(join(this.root, folder), { force: true, recursive: true, maxRetries: 2 }));
  }

  private publish<T>(name: string, localFile: string, show: (draft: string, path: string) => Promise<T>): Promise<T> {
    const path = join(this.root, name);
    const draft = join(dirname(path), `.${randomUUID()}.draft`);
    return this.orOutage(async () => {
      await mkdir(dirname(path), { recursive: true });
      await copyFile(localFile, draft);
      await sync(draft);
      const result = await show(draft, path);
      await this.syncFoldersOf(path);
      return result;
    }).finally(() => rm(draft, { force: true }).catch(() => {}));
  }

  /** The log is trimmed on the strength of a file, so its name must be on disk too, and its folders' names. */
  private async syncFoldersOf(path: string): Promise<void> {
    const folder = dirname(path);
    if (folder.length < this.root.length || folder === dirname(folder)) return;
    await sync(folder);
    await this.syncFoldersOf(folder);
  }

  private async orOutage<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (cause) {
      throw unavailable({ name: "The archive", address: this.root, setting: "TALLYHOUSE_ARCHIVE" }, cause);
    }
  }
}

async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}
