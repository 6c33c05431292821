import type { Database } from "lmdb";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import type { LmdbFile } from "./lmdb-file.ts";

const ROWS_PER_SCAN_PAGE = 2000;

/** Each value is the row's stamp in decimal, a space, and the row's value. */
export class LmdbHistory implements HistoryStore {
  private readonly file: LmdbFile;
  private readonly rows: Database<string, Buffer>;

  constructor(file: LmdbFile) {
    this.file = file;
    this.rows = file.table("rows.v1", { encoding: "string", keyEncoding: "binary" });
  }

  async get(keys: string[], witnesses: string[] = []): Promise<Map<string, HistoryRow>> {
    const found = this.file.read(() => [...keys, ...witnesses].flatMap((key) => this.row(key) ?? []));
    return new Map(found.map((row) => [row.key, row]));
  }

  async put(rows: HistoryRow[]): Promise<void> {
    if (rows.length === 0) return;
    await this.file.writeDurably(() => {
      for (const { key, stamp, value } of rows) {
        if (stamp >= (this.row(key)?.stamp ?? 0)) this.rows.putSync(Buffer.from(key), `${stamp} ${value}`);
      }
    });
  }

  async *scan({ from, to }: KeyRange, limit = ROWS_PER_SCAN_PAGE): AsyncIterable<HistoryRow[]> {
    for (let start = from; ; ) {
      const bounds = { start: Buffer.from(start), end: Buffer.from(to), limit };
      const page = this.file.read(() => [
        ...this.rows.getRange(bounds).map(({ key, value }) => parse(key.toString(), value)),
      ]);
      const last = page.at(-1);
      if (!last) return;
      yield page;
      start = `${last.key}\0`;
    }
  }

  private row(key: string): HistoryRow | undefined {
    const stored = this.rows.get(Buffer.from(key));
    return stored === undefined ? undefined : parse(key, stored);
  }
}

function parse(key: string, stored: string): HistoryRow {
  const space = stored.indexOf(" ");
  return { key, stamp: Number(stored.slice(0, space)), value: stored.slice(space + 1) };
}
