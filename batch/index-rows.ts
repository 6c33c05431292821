import { indexNames, outdatedNames } from "../core/member-index.ts";
import type { HistoryRow, HistoryStore } from "../core/ports/history-store.ts";
import { rowKey } from "../schemas/history-keys.ts";
import { CLEARED, decodeWord, STAMP_ONLY, UnreadableValue, type Word } from "../schemas/history-values.ts";
import type { Span } from "./gather-facts.ts";

/** A member row as a run found it, and as it should be. */
export interface MemberValues {
  row: string;
  stored: string | undefined;
  value: string;
  /** False if the run has no new word of it, and its index should be there already. */
  isNew: boolean;
}

/** What to write so that history lists these members. */
export async function indexRows(
  history: HistoryStore,
  { partition, cut }: Span,
  members: MemberValues[],
): Promise<HistoryRow[]> {
  const rowsOf = (names: string[], value: string) =>
    names.map((name) => ({ key: rowKey(partition, name), stamp: cut, value }));
  const writes: HistoryRow[] = [];
  const expected: HistoryRow[] = [];
  for (const { row, stored, value, isNew } of members) {
    const word = readable(value);
    (isNew ? writes : expected).push(...rowsOf(indexNames(row, word), STAMP_ONLY));
    writes.push(...rowsOf(outdatedNames(row, readable(stored), word), CLEARED));
  }
  if (expected.length === 0) return writes;
  const found = await history.get(expected.map(({ key }) => key));
  return [...writes, ...expected.filter(({ key, value }) => found.get(key)?.value !== value)];
}

function readable(value = CLEARED): Word | undefined {
  try {
    return decodeWord(value);
  } catch (error) {
    if (error instanceof UnreadableValue) return undefined;
    throw error;
  }
}
