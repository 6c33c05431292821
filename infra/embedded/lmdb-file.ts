import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type Database, type DatabaseOptions, type Key, open, type RootDatabase } from "lmdb";
import { TallyhouseError } from "../../core/errors.ts";
import type { StoreFile } from "../../core/ports/store-file.ts";
import { unavailable } from "../server-address.ts";
import { syncFoldersAbove } from "./sync-folders.ts";
import { wipePass } from "./wipe-pass.ts";

/** The second is needed if the first has rewritten rows, and a third hardly ever. */
const MAX_WIPE_PASSES = 5;

const ignore = (): void => {};

/**
 * One LMDB file, which the processes of a data folder share. A commit is visible at once and survives the death of the
 * process; LMDB syncs it to disk straight afterwards, on another thread.
 */
export class LmdbFile implements StoreFile {
  readonly path: string;
  private readonly root: RootDatabase;
  private readonly tables = new Map<string, Database<unknown, Key>>();
  /** While it lasts, the other writes of this process are held back, or they would share its transaction. */
  private wiping: Promise<void> | undefined;

  constructor(path: string) {
    this.path = path;
    try {
      const isNew = !existsSync(path);
      mkdirSync(dirname(path), { recursive: true });
      // Batching by turn makes a promise that nobody can await, whose rejection on a full disk would end the process.
      this.root = open({ path, noSubdir: true, eventTurnBatching: false });
      if (isNew) syncFoldersAbove(path);
    } catch (error) {
      throw this.failure(error);
    }
  }

  /** `name` ends in the version of the table's format. */
  table<V, K extends Key>(name: string, options: DatabaseOptions): Database<V, K> {
    const table = this.root.openDB<V, K>(name, options);
    this.tables.set(name, table as Database<unknown, Key>);
    return table;
  }

  /** Reads from one snapshot, which holds whatever any process has committed so far. */
  read<T>(task: () => T): T {
    this.root.resetReadTxn();
    return task();
  }

  /** All of the task's writes, or none if it throws. */
  async write<T>(task: () => T): Promise<T> {
    while (this.wiping) await this.wiping;
    try {
      return await this.root.childTransaction(task);
    } catch (error) {
      if (error instanceof TallyhouseError) throw error;
      const { commitError } = error as { commitError?: Promise<never> };
      throw this.failure((await commitError?.catch((cause) => cause)) ?? error);
    }
  }

  /** As `write`, and waits until the commit would survive a loss of power. */
  async writeDurably<T>(task: () => T): Promise<T> {
    while (this.wiping) await this.wiping;
    const written = this.write(task);
    // Asked at once, because `flushed` is about the newest commit, and never settles for one that fails.
    const flushed = this.root.flushed.then(ignore, ignore);
    const result = await written;
    await flushed;
    return result;
  }

  async wipeRemains(text: string): Promise<void> {
    while (this.wiping) await this.wiping;
    const { root, path, tables } = this;
    const wipe = async (): Promise<void> => {
      await root.committed.then(ignore, ignore);
      for (let pass = 0; pass < MAX_WIPE_PASSES; pass++) {
        if (await root.childTransaction(() => wipePass({ root, path, tables }, text))) return;
      }
      throw new Error("the index of a table keeps a deleted key");
    };
    const wiped = wipe().finally(() => {
      this.wiping = undefined;
    });
    this.wiping = wiped.catch(ignore);
    await wiped;
  }

  async close(): Promise<void> {
    await this.wiping;
    try {
      await this.root.committed;
    } catch {
      // Closing waits for the newest commit's sync, which never comes if it failed. An empty one needs no space.
      await this.write(ignore);
    }
    await this.root.close();
  }

  private failure(cause: unknown): Error {
    return unavailable({ name: "The store", address: this.path, setting: "TALLYHOUSE_DATA_DIR" }, cause);
  }
}
