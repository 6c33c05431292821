import { createHash } from "node:crypto";
import type { Database } from "lmdb";
import { DAY_MS } from "../../core/limits.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { stillRunning, type Term, termOf } from "./terms.ts";

const ROWS_PER_SCAN_PAGE = 2000;
/** Longer than any run that began before a removal can go on. */
const KEEP_GUARDS_MS = DAY_MS;
const LAST_REMOVAL = "last";

/** Each value is the row's stamp in decimal, a space, and the row's value. */
export class LmdbHistory implements HistoryStore {
  private readonly file: LmdbFile;
  private readonly rows: Database<string, Buffer>;
  /** The stamps of removed rows, by a hash of the key. They go together, a while after the last removal. */
  private readonly guards: Database<number, string>;
  /** The same table, for the one entry that is no guard. A bare number is the time of the removal. */
  private readonly terms: Database<Term | number, typeof LAST_REMOVAL>;

  constructor(file: LmdbFile) {
    this.file = file;
    this.rows = file.table("rows.v1", { encoding: "string", keyEncoding: "binary" });
    this.guards = file.table("guards.v1", { encoding: "json" });
    this.terms = file.table("guards.v1", { encoding: "json" });
  }

  async get(keys: string[], witnesses: string[] = []): Promise<Map<string, HistoryRow>> {
    const found = this.file.read(() => [...keys, ...witnesses].flatMap((key) => this.row(key) ?? []));
    return new Map(found.map((row) => [row.key, row]));
  }

  async put(rows: HistoryRow[]): Promise<void> {
    if (rows.length === 0) return;
    await this.file.writeDurably(() => {
      const isGuarded = this.hasGuards();
      for (const { key, stamp, value } of rows) {
        if (isGuarded && stamp <= (this.guards.get(guardOf(key)) ?? -1)) continue;
        if (stamp >= (this.row(key)?.stamp ?? 0)) this.rows.putSync(Buffer.from(key), `${stamp} ${value}`);
      }
    });
  }

  async remove(rows: Omit<HistoryRow, "value">[]): Promise<void> {
    if (rows.length === 0) return;
    await this.file.writeDurably(() => {
      this.terms.putSync(LAST_REMOVAL, termOf(KEEP_GUARDS_MS));
      for (const { key, stamp } of rows) {
        this.guards.putSync(guardOf(key), Math.max(stamp, this.guards.get(guardOf(key)) ?? 0));
        if (stamp >= (this.row(key)?.stamp ?? 0)) this.rows.removeSync(Buffer.from(key));
      }
    });
  }

  async discard(rows: Omit<HistoryRow, "value">[]): Promise<void> {
    if (rows.length === 0) return;
    await this.file.write(() => {
      for (const { key, stamp } of rows)
        if (stamp >= (this.row(key)?.stamp ?? 0)) this.rows.removeSync(Buffer.from(key));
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

  async *keys(range: KeyRange): AsyncIterable<string[]> {
    for await (const page of this.scan(range)) yield page.map(({ key }) => key);
  }

  private hasGuards(): boolean {
    const last = this.terms.get(LAST_REMOVAL);
    if (last === undefined) return false;
    if (stillRunning()(typeof last === "number" ? { until: last + KEEP_GUARDS_MS } : last)) return true;
    this.guards.clearSync();
    return false;
  }

  private row(key: string): HistoryRow | undefined {
    const stored = this.rows.get(Buffer.from(key));
    return stored === undefined ? undefined : parse(key, stored);
  }
}

const guardOf = (key: string): string => createHash("sha256").update(key).digest("base64url");

function parse(key: string, stored: string): HistoryRow {
  const space = stored.indexOf(" ");
  return { key, stamp: Number(stored.slice(0, space)), value: stored.slice(space + 1) };
}
