import type { Database } from "lmdb";
import type { Backlog, SpoolEntry } from "../../core/ports/spool.ts";
import type { LmdbFile } from "../embedded/lmdb-file.ts";

export const DATABASE_FILE = "data.mdb";

interface Ledger {
  bytes: number;
  firstIndex: number;
  nextIndex: number;
}

const LEDGER = "ledger";

/** The spool's LMDB file. It has the notes of what is shipped, and the packs that version 0.1 has left waiting in it. */
export class SpoolDatabase {
  private readonly file: LmdbFile;
  private readonly notes: Database<Buffer, string>;
  private readonly ledgers: Database<Ledger, string>;
  private readonly packs: Database<Buffer, number>;

  constructor(file: LmdbFile) {
    this.file = file;
    this.notes = file.table("notes.v1", { encoding: "binary" });
    this.ledgers = file.table("ledger.v1", { encoding: "json" });
    this.packs = file.table("packs.v1", { encoding: "binary" });
  }

  note(key: string): Buffer | undefined {
    return this.notes.get(key);
  }

  /** `isShipped` is asked under the file's lock, so a shipper that was overtaken puts no old note over a new one. */
  async storeNotes(entries: SpoolEntry[], isShipped: (entry: SpoolEntry) => boolean): Promise<void> {
    const noted = entries.filter(({ notes }) => notes.size > 0);
    if (noted.length === 0) return;
    await this.file.writeDurably(() => {
      for (const entry of noted)
        for (const [key, note] of isShipped(entry) ? [] : entry.notes) this.notes.putSync(key, note);
    });
  }

  /** Each reading also lets `note` see all that other processes have stored by then. */
  backlog(): Backlog {
    const { nextIndex, bytes } = this.ledger();
    return {
      bytes,
      bytesLeft: () => {
        const now = this.ledger();
        return now.firstIndex < nextIndex ? now.bytes : 0;
      },
    };
  }

  oldest(maxBytes: number): SpoolEntry[] {
    const entries: SpoolEntry[] = [];
    let bytes = 0;
    for (const { key, value } of this.ledger().bytes > 0 ? this.packs.getRange() : []) {
      bytes += value.length;
      if (bytes > maxBytes && entries.length > 0) break;
      entries.push({ pack: value, notes: new Map(), file: DATABASE_FILE, end: key + 1 });
    }
    return entries;
  }

  async removeBefore(end: number): Promise<void> {
    await this.file.write(() => {
      const ledger = this.ledgers.get(LEDGER) as Ledger;
      for (; ledger.firstIndex < end; ledger.firstIndex++) {
        ledger.bytes -= this.packs.getBinaryFast(ledger.firstIndex)?.length ?? 0;
        this.packs.removeSync(ledger.firstIndex);
      }
      this.ledgers.putSync(LEDGER, ledger);
    });
  }

  private ledger(): Ledger {
    return this.file.read(() => this.ledgers.get(LEDGER)) ?? { bytes: 0, firstIndex: 0, nextIndex: 0 };
  }
}
