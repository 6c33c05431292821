import { Halt, TallyhouseError } from "../../core/errors.ts";

/** Merged copies and tables, which a run can make again, and may replace at any time. */

const DERIVED_FILE_LOST = "derived-file-lost";
const MAX_READINGS = 5;

export function lostDerivedFile(name: string): Halt {
  const mend = "Run `tallyhouse reconcile --full` to make it anew.";
  return new Halt(DERIVED_FILE_LOST, `${name} in the archive has gone, or does not match its checksum. ${mend}`);
}

/** What DuckDB says of one that went after its checksum was checked. */
const GONE_UNDER_A_QUERY = /IO Error: (No files found|Cannot open file)[^\n]*\/(_catalog|_?tables)\//;

export function isLostDerivedFile(error: unknown): error is TallyhouseError {
  return (
    error instanceof TallyhouseError && (error.code === DERIVED_FILE_LOST || GONE_UNDER_A_QUERY.test(error.message))
  );
}

/** For a task that reads a commit and then its files. It is done again if one has gone, until the same one has twice. */
export async function rereading<T>(task: () => Promise<T>): Promise<T> {
  const losses: string[] = [];
  for (;;) {
    try {
      return await task();
    } catch (error) {
      if (!isLostDerivedFile(error) || losses.includes(error.message) || losses.push(error.message) >= MAX_READINGS)
        throw error;
    }
  }
}
