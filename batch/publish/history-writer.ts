import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";

const PER_PUT = { rows: 2000, characters: 1_000_000 };
const MAX_PUTS_AT_ONCE = 4;

/** Writes rows in no order, while the next are being made. */
export class HistoryWriter {
  private readonly history: HistoryStore;
  private readonly puts: Promise<void>[] = [];
  private rows: HistoryRow[] = [];
  private characters = 0;

  constructor(history: HistoryStore) {
    this.history = history;
  }

  async add(rows: HistoryRow[]): Promise<void> {
    for (const row of rows) {
      this.rows.push(row);
      this.characters += row.value.length;
      if (this.rows.length < PER_PUT.rows && this.characters < PER_PUT.characters) continue;
      this.send();
      if (this.puts.length >= MAX_PUTS_AT_ONCE) await this.puts.shift();
    }
  }

  /** Returns once all are written. */
  async end(): Promise<void> {
    if (this.rows.length > 0) this.send();
    await Promise.all(this.puts);
  }

  private send(): void {
    const put = this.history.put(this.rows);
    // It is awaited in its turn, which may come after it has failed.
    put.catch(() => {});
    this.puts.push(put);
    [this.rows, this.characters] = [[], 0];
  }
}
