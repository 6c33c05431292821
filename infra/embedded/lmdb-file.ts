import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type Database, type DatabaseOptions, type Key, open, type RootDatabase } from "lmdb";
import { Halt, TallyhouseError } from "../../core/errors.ts";
import type { StoreFile } from "../../core/ports/store-file.ts";
import { unavailable } from "../server-address.ts";
import { syncFoldersAbove } from "../sync-folders.ts";
import { Breakdown } from "./breakdown.ts";
import { lacksHead, lacksPages } from "./cut-short.ts";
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
  private readonly breakdown: Breakdown;
  /** While it lasts, the other writes of this process are held back, or they would share its transaction. */
  private wiping: Promise<void> | undefined;

  constructor(path: string) {
    this.path = path;
    this.breakdown = new Breakdown(path, () => this.read(() => this.root.get("")));
    try {
      const isNew = !existsSync(path);
      mkdirSync(dirname(path), { recursive: true });
      if (!isNew && lacksHead(path)) throw cutShort(path);
      // Batching by turn makes a promise that nobody can await, whose rejection on a full disk would end the process.
      this.root = open({ path, noSubdir: true, eventTurnBatching: false });
      if (isNew) syncFoldersAbove(path);
      this.checkReadable();
    } catch (error) {
      throw error instanceof TallyhouseError ? error : this.failure(error);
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
    try {
      this.root.resetReadTxn();
      return task();
    } catch (error) {
      throw this.breakdown.explain(error);
    }
  }

  /** All of the task's writes, or none if it throws. */
  async write<T>(task: () => T): Promise<T> {
    while (this.wiping) await this.wiping;
    try {
      return await this.breakdown.during(() => this.root.childTransaction(task));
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
    await this.breakdown.during(() => flushed);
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
    const wiped = this.breakdown.during(wipe).finally(() => {
      this.wiping = undefined;
    });
    this.wiping = wiped.catch(ignore);
    await wiped;
  }

  async close(): Promise<void> {
    await this.wiping;
    try {
      await this.breakdown.during(() => this.root.committed);
    } catch {
      // Closing waits for the newest commit's sync, which never comes if it failed. An empty one needs no space.
      await this.write(ignore);
    }
    await this.breakdown.during(() => this.root.close());
  }

  private checkReadable(): void {
    try {
      this.root.useReadTransaction().done();
    } catch (error) {
      // LMDB tells its readers apart by their process ids. After ten seconds of trying the package goes on with none, and
      // would fail again in a timer unless it is closed.
      this.root.close().catch(ignore);
      throw error instanceof TypeError ? sharedWithContainer(this.path) : error;
    }
    const { lastTxnId } = this.root.getStats() as { lastTxnId: number };
    if (lacksPages(this.path, lastTxnId)) throw cutShort(this.path);
  }

  private failure(cause: unknown): Error {
    return unavailable({ name: "The store", address: this.path, setting: "TALLYHOUSE_DATA_DIR" }, cause);
  }
}

function cutShort(path: string): Halt {
  return new Halt(
    "store-damaged",
    `${path} is cut short or is no store, as after a copy that did not finish. Stop every process, and restore the file. ` +
      "With no backup, move its folder away and run `tallyhouse replay`. What the archive lacks of a log or a spool is then lost.",
  );
}

function sharedWithContainer(path: string): Halt {
  return new Halt(
    "data-dir-shared",
    `${path} is in use by a process with this one's id, which is to say from another container. Run commands inside that ` +
      "container, as with `docker exec`, or give this one its process ids (`--pid container:NAME`) or its own TALLYHOUSE_DATA_DIR.",
  );
}
