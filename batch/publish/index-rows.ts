import type { Difference } from "../../core/audit/runs.ts";
import { indexNames, outdatedNames } from "../../core/counts/member-index.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import { rowKey, rowOfKey } from "../../schemas/history-keys.ts";
import { CLEARED, decodeMemberState, ifReadable, type MemberState, STAMP_ONLY } from "../../schemas/history-values.ts";
import type { Span } from "../reconcile/survey.ts";
import { difference } from "./judge-row.ts";

/** A member row as a run found it, and as it should be. */
export interface MemberValues {
  row: string;
  stored: string | undefined;
  value: string;
  /** False if the run has no new word of it, and its index should be there already. */
  isNew: boolean;
}

/** What to write so that history lists these members, and the names that it should have had already. */
export async function auditIndexes(
  history: HistoryStore,
  { partition, cut }: Span,
  members: MemberValues[],
): Promise<{ writes: HistoryRow[]; differences: Difference[] }> {
  const rowsOf = (names: string[], value: string) =>
    names.map((name) => ({ key: rowKey(partition, name), stamp: cut, value }));
  const writes: HistoryRow[] = [];
  const expected: HistoryRow[] = [];
  for (const { row, stored, value, isNew } of members) {
    const word = readable(value);
    (isNew ? writes : expected).push(...rowsOf(indexNames(row, word), STAMP_ONLY));
    writes.push(...rowsOf(outdatedNames(row, readable(stored), word), CLEARED));
  }
  const found = expected.length === 0 ? undefined : await history.get(expected.map(({ key }) => key));
  const lost = expected.filter(({ key, value }) => {
    const row = found?.get(key);
    return !row || (row.stamp <= cut && row.value !== value);
  });
  const differences = lost.map(({ key }) => difference(rowOfKey(key), "", "not listed", "listed"));
  return { writes: [...writes, ...lost], differences };
}

const readable = (value = CLEARED): MemberState | undefined => ifReadable(() => decodeMemberState(value));
