import type { KeyRange } from "../schemas/history-keys.ts";
import type { HistoryRow, HistoryStore } from "./ports/history-store.ts";

export async function firstRows(history: HistoryStore, range: KeyRange, count: number): Promise<HistoryRow[]> {
  for await (const page of history.scan(range, count)) return page;
  return [];
}

export async function readRow(history: Pick<HistoryStore, "get">, key: string): Promise<HistoryRow | undefined> {
  return (await history.get([key])).get(key);
}
