import type { KeyRange } from "../../schemas/history-keys.ts";
import type { Position } from "../../schemas/log/position.ts";

export interface HistoryRow {
  key: string;
  /** The position that the row is complete up to. */
  stamp: Position;
  value: string;
}

export interface HistoryStore {
  /**
   * The rows that exist, by key. `witnesses` are rows that must exist in a whole store: they are asked for in every
   * request that the read takes, and come back only if every reply had them.
   */
  get(keys: string[], witnesses?: string[]): Promise<Map<string, HistoryRow>>;
  /** Writes each row unless the stored one has a greater stamp. Not atomic across rows. */
  put(rows: HistoryRow[]): Promise<void>;
  /** Deletes each row unless it has a greater stamp. For a while at least, no write up to that stamp brings it back. */
  remove(rows: Omit<HistoryRow, "value">[]): Promise<void>;
  /** As `remove`, for rows that come and go all day. It need not keep a late write out, and so leaves nothing behind. */
  discard(rows: Omit<HistoryRow, "value">[]): Promise<void>;
  /**
   * Pages in the order of the keys' UTF-8 bytes, all full but the last. It reaches the range's end or throws. Whether
   * the store has lost rows only a witness can say.
   */
  scan(range: KeyRange, rowsPerPage?: number): AsyncIterable<HistoryRow[]>;
  /** The keys of the rows that `scan` gives. */
  keys(range: KeyRange): AsyncIterable<string[]>;
}
