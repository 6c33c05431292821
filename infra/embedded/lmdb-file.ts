import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type Database, type DatabaseOptions, type Key, open, type RootDatabase } from "lmdb";
import { TallyhouseError } from "../../core/errors.ts";
import { unavailable } from "../server-address.ts";

/**
 * One LMDB file, which the processes of a data folder share. A commit is visible at once and survives the death of the
 * process; LMDB syncs it to disk straight afterwards, on another thread.
 */
export class LmdbFile {
  private readonly root: RootDatabase;
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.root = open({ path, noSubdir: true });
    } catch (error) {
      throw this.failure(error);
    }
  }

  /** `name` ends in the version of the table's format. */
  table<V, K extends Key>(name: string, options: DatabaseOptions): Database<V, K> {
    return this.root.openDB<V, K>(name, options);
  }

  /** Reads from one snapshot, which holds whatever any process has committed so far. */
  read<T>(task: () => T): T {
    this.root.resetReadTxn();
    return task();
  }

  /** All of the task's writes, or none if it throws. */
  async write<T>(task: () => T): Promise<T> {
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
    const result = await this.write(task);
    await this.root.flushed;
    return result;
  }

  close(): Promise<void> {
    return this.root.close();
  }

  private failure(cause: unknown): Error {
    return unavailable({ name: "The store", address: this.path, setting: "TALLYHOUSE_DATA_DIR" }, cause);
  }
}
