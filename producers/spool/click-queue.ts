import { setImmediate as nextTurn } from "node:timers/promises";
import { Outage } from "../../core/errors.ts";
import type { Spool } from "../../core/ports/spool.ts";
import type { Activity } from "../../schemas/activity.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { HeldClicks } from "./held-clicks.ts";
import { Numbering, packOf } from "./numbering.ts";

export interface ClickQueuePorts {
  spool: Spool;
  now: () => number;
  /** Whether a click must be on the disk before its visitor is answered. */
  syncFirst: boolean;
  maxHeldBytes?: number;
}

/**
 * Puts visitors' clicks in the spool, with one write for each turn of the event loop. A visitor is not turned away because
 * a disk is full, so those that the spool refuses are held. They have a numbering of their own: other events overtake them.
 */
export class ClickQueue {
  readonly held: HeldClicks;
  private readonly numbering = new Numbering();
  private readonly spool: Spool;
  private readonly needsDisk: boolean;
  private records: KeyedRecord[] = [];
  private open: Promise<void> | undefined;
  private lastCommit: Promise<unknown> = Promise.resolve();

  constructor({ spool, now, syncFirst, maxHeldBytes }: ClickQueuePorts) {
    this.needsDisk = syncFirst;
    this.spool = spool;
    this.held = new HeldClicks(spool, now, maxHeldBytes);
  }

  /** Takes the click over. Resolves once it would survive the death of this process, or its loss would be on record. */
  add(click: Activity): Promise<void> {
    this.records.push(this.numbering.record(click));
    if (!this.open) {
      this.open = this.lastCommit.then(() => nextTurn()).then(() => this.commit());
      this.lastCommit = this.open.catch(() => {});
    }
    return this.open;
  }

  private async commit(): Promise<void> {
    const { records } = this;
    this.records = [];
    this.open = undefined;
    if (this.held.count > 0) return this.held.add(records);
    const { length } = records;
    try {
      await this.spool.append(packOf(records), {
        needsDisk: this.needsDisk,
        onSyncFailed: () => this.held.noteUnsynced(length),
      });
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      this.held.add(records);
    }
  }
}
