import { open } from "node:fs/promises";
import { asBinary, type Database, type Key, type RootDatabase } from "lmdb";
import { waitUntil } from "../../core/waiting.ts";
import { PageWiper, type StaleBound } from "./lmdb-pages.ts";

/** Readers take a new snapshot at each turn of their event loop. Writers wait meanwhile. */
const AWAIT_READERS_MS = 5000;
/** They are held in memory. A bound has some tens under it as a rule. */
const MAX_ROWS_REWRITTEN = 1_000_000;

/** What the package has, and does not declare. */
type Root = RootDatabase & { sync(done: (error?: Error) => void): void };

/**
 * Runs as the only task of a write transaction, which keeps every process from changing the file. Gives whether the
 * file is clean. If not, the transaction has rewritten some rows, and what they left takes another pass.
 */
export async function wipePass(
  { root, path, tables }: { root: RootDatabase; path: string; tables: Map<string, Database<unknown, Key>> },
  text: string,
): Promise<boolean> {
  const commit = root.getWriteTxnId() - 1;
  if (!(await waitUntil(async () => oldestSnapshot(root) >= commit, AWAIT_READERS_MS))) {
    throw new Error("another process is still reading an older state of it");
  }
  const file = await open(path, "r+");
  try {
    // After a loss of power LMDB goes back to the last commit that it knows to be on the disk.
    await new Promise<void>((resolve, reject) => (root as Root).sync((error) => (error ? reject(error) : resolve())));
    await file.datasync();
    const stale = await new PageWiper(file.fd, Buffer.from(text)).wipe(commit);
    await file.datasync();
    for (const bound of stale) rewriteRows(tables.get(bound.table), bound);
    return stale.length === 0;
  } finally {
    await file.close();
  }
}

function oldestSnapshot(root: RootDatabase): number {
  // Forgets the readers of processes that have died.
  root.readerCheck();
  const snapshots = [...root.readerList().matchAll(/^\s*\d+\s+\w+\s+(\d+)$/gm)];
  return Math.min(...snapshots.map(([, commit]) => Number(commit)));
}

/** A bound goes when the pages under it are emptied. */
function rewriteRows(table: Database<unknown, Key> | undefined, { offset, rows }: StaleBound): void {
  if (!table || rows > MAX_ROWS_REWRITTEN) throw new Error("the index of a table keeps a deleted key");
  const held = [...table.getKeys({ offset, limit: rows })].map((key) => ({ key, value: table.getBinary(key) }));
  for (const { key } of held) if (!table.removeSync(key)) throw new Error("a key does not read as it was written");
  for (const { key, value } of held) table.putSync(key, asBinary(value as Buffer));
}
