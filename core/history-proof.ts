import type { Position } from "../schemas/log/position.ts";
import type { HistoryRow, HistoryStore } from "./ports/history-store.ts";

/**
 * A wiped or restored history lacks rows and says nothing. So each read also asks for one row that is written after the
 * others, and believes the answer only if that row's stamp has come far enough.
 */
export interface Proof {
  key: string;
  atLeast: Position;
  /** How far a history without the row is complete. Default: not at all. */
  withoutRow?: Position;
}

export function isProved(rows: Map<string, HistoryRow>, { key, atLeast, withoutRow = -1 }: Proof): boolean {
  return (rows.get(key)?.stamp ?? withoutRow) >= atLeast;
}

/** Undefined if history lacks the proof. */
export async function readProved(
  history: HistoryStore,
  keys: string[],
  proof: Proof,
): Promise<Map<string, HistoryRow> | undefined> {
  const rows = await history.get(keys, [proof.key]);
  return isProved(rows, proof) ? rows : undefined;
}
