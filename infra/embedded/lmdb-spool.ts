import type { Database } from "lmdb";
import { Outage } from "../../core/errors.ts";
import type { Spool, SpoolEntry } from "../../core/ports/spool.ts";
import type { LmdbFile } from "./lmdb-file.ts";

export interface SpoolSettings {
  maxBytes: number;
  /** Makes every append wait for the disk, and so redirects too. */
  syncFirst: boolean;
}

interface Ledger {
  bytes: number;
  firstIndex: number;
  nextIndex: number;
  claim?: { shipper: string; from: number; until: number } | undefined;
}

const LEDGER = "ledger";

/** Used in both modes. */
export class LmdbSpool implements Spool {
  private readonly file: LmdbFile;
  private readonly settings: SpoolSettings;
  private readonly ledgers: Database<Ledger, string>;
  private readonly packs: Database<Buffer, number>;
  private readonly notes: Database<Buffer, string>;

  constructor(file: LmdbFile, settings: SpoolSettings) {
    this.file = file;
    this.settings = settings;
    this.ledgers = file.table("ledger.v1", { encoding: "json" });
    this.packs = file.table("packs.v1", { encoding: "binary" });
    this.notes = file.table("notes.v1", { encoding: "binary" });
  }

  append(pack: Buffer, notes = new Map<string, Buffer>(), needsDisk = false): Promise<number> {
    const task = (): number => {
      const ledger = this.ledger();
      const bytes = ledger.bytes + pack.length;
      if (bytes > this.settings.maxBytes) {
        throw new Outage(
          "spool-full",
          "The spool is full (TALLYHOUSE_SPOOL_MB), because the log is not taking events.",
        );
      }
      this.packs.putSync(ledger.nextIndex, pack);
      for (const [key, note] of notes) this.notes.putSync(key, note);
      this.ledgers.putSync(LEDGER, { ...ledger, bytes, nextIndex: ledger.nextIndex + 1 });
      return ledger.nextIndex;
    };
    return needsDisk || this.settings.syncFirst ? this.file.writeDurably(task) : this.file.write(task);
  }

  note(key: string): Buffer | undefined {
    return this.notes.get(key);
  }

  async claim(shipper: string, maxBytes: number, forMs: number): Promise<SpoolEntry[]> {
    const isOnOffer = ({ firstIndex, nextIndex, claim }: Ledger): boolean => {
      // A claim from the future was made before the clock was set back.
      const isTaken = claim && claim.shipper !== shipper && claim.from <= Date.now() && Date.now() < claim.until;
      return firstIndex < nextIndex && !isTaken;
    };
    if (!this.file.read(() => isOnOffer(this.ledger()))) return [];
    return this.file.write(() => {
      const ledger = this.ledger();
      if (!isOnOffer(ledger)) return [];
      this.ledgers.putSync(LEDGER, { ...ledger, claim: { shipper, from: Date.now(), until: Date.now() + forMs } });
      const entries: SpoolEntry[] = [];
      let bytes = 0;
      for (const { key, value } of this.packs.getRange()) {
        bytes += value.length;
        if (bytes > maxBytes && entries.length > 0) break;
        entries.push({ index: key, pack: value });
      }
      return entries;
    });
  }

  async release(shipper: string, throughIndex: number): Promise<void> {
    await this.file.write(() => {
      const ledger = this.ledger();
      for (; ledger.firstIndex <= throughIndex; ledger.firstIndex++) {
        ledger.bytes -= this.packs.getBinaryFast(ledger.firstIndex)?.length ?? 0;
        this.packs.removeSync(ledger.firstIndex);
      }
      this.ledgers.putSync(LEDGER, ledger.claim?.shipper === shipper ? { ...ledger, claim: undefined } : ledger);
    });
  }

  depth(): { bytes: number; firstIndex: number; nextIndex: number } {
    const { bytes, firstIndex, nextIndex } = this.file.read(() => this.ledger());
    return { bytes, firstIndex, nextIndex };
  }

  private ledger(): Ledger {
    return this.ledgers.get(LEDGER) ?? { bytes: 0, firstIndex: 0, nextIndex: 0 };
  }
}
