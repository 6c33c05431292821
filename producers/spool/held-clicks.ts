import { randomInt } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Outage } from "../../core/errors.ts";
import { MAX_HELD_CLICK_BYTES } from "../../core/limits.ts";
import { machineTime } from "../../core/machine-time.ts";
import type { Spool } from "../../core/ports/spool.ts";
import { oneAtATime } from "../../core/waiting.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import type { Shortfall } from "../../schemas/spool/spool-state.ts";
import { packOf } from "./numbering.ts";

/** Packed clicks take a fraction of the memory of loose ones. */
const CLICKS_PER_PACK = 1000;

/**
 * Clicks that wait in memory until the spool has room. How many they are is on the disk before their visitors are
 * answered, so a process that dies with them leaves word of it.
 */
export class HeldClicks {
  count = 0;
  /** Since this process began. */
  lostInAll = 0;
  /** Spools what there is room for. Throws the spool's outage if any are left. */
  readonly retry = oneAtATime(() => this.spoolAll());
  private readonly spool: Spool;
  private readonly now: () => number;
  private readonly maxBytes: number;
  private packs: { pack: Buffer; clicks: number }[] = [];
  private loose: KeyedRecord[] = [];
  private packedBytes = 0;
  private isEnding = false;
  /** Until the end of the trouble is on the disk. */
  private trouble: Pick<Shortfall, "id" | "from" | "lost"> | undefined;

  constructor(spool: Spool, now: () => number, maxBytes = MAX_HELD_CLICK_BYTES) {
    this.spool = spool;
    this.now = now;
    this.maxBytes = maxBytes;
  }

  add(records: KeyedRecord[]): void {
    this.beginTrouble();
    if (this.packedBytes >= this.maxBytes) this.lose(records.length);
    else {
      this.loose = this.loose.concat(records);
      this.count += records.length;
      if (this.loose.length >= CLICKS_PER_PACK) this.packLoose();
    }
    this.putOnRecord();
  }

  /** For clicks that the spool took and its disk then did not. */
  noteUnsynced(clicks: number): void {
    this.beginTrouble();
    this.lose(clicks);
    this.putOnRecord();
  }

  /** For a process that ends, which may go beyond the spool's limit. Gives how many there was still no room for. */
  async giveUp(): Promise<number> {
    this.isEnding = true;
    await this.retry().catch((error) => error instanceof Outage || Promise.reject(error));
    const { count } = this;
    this.lose(count);
    [this.packs, this.loose, this.packedBytes, this.count] = [[], [], 0, 0];
    this.putOnRecord();
    return count;
  }

  private async spoolAll(): Promise<void> {
    try {
      while (this.count > 0) {
        const { pack, clicks } = this.packs[0] ?? this.packLoose();
        // With no wait for the disk, in which more would always have come.
        await this.spool.append(pack, { ignoresLimit: this.isEnding, onSyncFailed: () => this.noteUnsynced(clicks) });
        this.packs.shift();
        this.packedBytes -= pack.length;
        this.count -= clicks;
        if (this.packs.length > 0) await nextTurn();
      }
    } finally {
      this.putOnRecord();
    }
  }

  private beginTrouble(): void {
    this.trouble ??= { id: randomInt(2 ** 47), from: this.now(), lost: 0 };
  }

  private packLoose(): { pack: Buffer; clicks: number } {
    const packed = { pack: packOf(this.loose), clicks: this.loose.length };
    this.packs.push(packed);
    this.packedBytes += packed.pack.length;
    this.loose = [];
    return packed;
  }

  private lose(clicks: number): void {
    if (this.trouble) this.trouble.lost += clicks;
    this.lostInAll += clicks;
  }

  /** A file system that copies on write may refuse even this. Each retry then tries again. */
  private putOnRecord(): void {
    if (!this.trouble) return;
    try {
      this.spool.keepShortfall({ ...this.trouble, held: this.count, to: this.now(), stamp: machineTime() });
      if (this.count === 0) this.trouble = undefined;
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
    }
  }
}
