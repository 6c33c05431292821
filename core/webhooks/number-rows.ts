import { UNSTAMPED } from "../../schemas/webhooks/webhook-keys.ts";
import { NUMBER_ROW } from "../../schemas/webhooks/webhook-values.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";
import { readRow } from "../read-rows.ts";

export async function readNumber(history: HistoryStore, key: string): Promise<number | undefined> {
  const row = await readRow(history, key);
  return row && NUMBER_ROW.decode(row.value);
}

export function numberRow(key: string, value: number): HistoryRow {
  return { key, stamp: UNSTAMPED, value: NUMBER_ROW.encode(value) };
}
