import { setImmediate as nextTurn } from "node:timers/promises";
import type { Spool } from "../../core/ports/spool.ts";
import type { Activity } from "../../schemas/activity.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { WriteToken } from "../../schemas/log/token.ts";
import type { KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { notBefore } from "../client/not-before.ts";
import { Numbering, packOf } from "./numbering.ts";

/** A group that has reached this size takes no further write, so many small writes never add up to a large entry. */
const FULL_GROUP_BYTES = 1024 * 1024;

/** The writes that came during the last commit, or in one turn of the event loop. They reach the spool as one entry. */
interface Group {
  records: KeyedRecord[];
  bytes: number;
  notes: Map<string, Buffer>;
  spooled: Promise<void>;
}

/** Puts events in the spool for a sender who waits for the disk, and is told if they are not taken. */
export class Producer {
  private readonly numbering = new Numbering();
  private readonly spool: Spool;
  private readonly partitions: number;
  private lastWordTime = 0;
  private isWordTimeKept = true;
  private group: Group | undefined;
  private lastCommit: Promise<unknown> = Promise.resolve();

  constructor(spool: Spool, partitions: number) {
    this.spool = spool;
    this.partitions = partitions;
  }

  /** Resolves once the events would survive a loss of power. */
  async send(events: Activity[]): Promise<WriteToken> {
    const own = events.map((event) => ({ ...event }));
    const spooled = this.appendAll(own);
    const sequences = new Map<number, number>();
    for (const { subject, sequence } of own) sequences.set(partitionOf(subject, this.partitions), sequence);
    await spooled;
    return { producer: this.numbering.id, sequences };
  }

  /** As `send`, for events that nobody will wait to read. It takes them over, and commits the notes with them. */
  appendAll(events: Activity[], notes?: Map<string, Buffer>): Promise<void> {
    const group = this.groupWithRoom();
    for (const event of events) {
      const record = this.numbering.record(event);
      group.records.push(record);
      group.bytes += record.value.length;
    }
    for (const [key, note] of notes ?? []) group.notes.set(key, note);
    return group.spooled;
  }

  /**
   * The time for a word that names none: `now`, unless an earlier word of this spool, or the one of `elsewhere`, was
   * given a later one. It is kept with the next commit, so that it holds for the folder's other processes too.
   */
  orderedTime(now: number, elsewhere = 0): number {
    this.lastWordTime = notBefore([this.lastWordTime, this.spool.wordTime(), elsewhere], now);
    this.isWordTimeKept = false;
    return this.lastWordTime;
  }

  private groupWithRoom(): Group {
    if (this.group && this.group.bytes < FULL_GROUP_BYTES) return this.group;
    const spooled = this.lastCommit.then(() => nextTurn()).then(() => this.commit(group));
    const group: Group = { records: [], bytes: 0, notes: new Map(), spooled };
    this.lastCommit = spooled.catch(() => {});
    this.group = group;
    return group;
  }

  private commit(group: Group): Promise<void> {
    if (this.group === group) this.group = undefined;
    // Another process may have kept a later one meanwhile.
    const wordTime = this.isWordTimeKept ? undefined : notBefore([this.spool.wordTime()], this.lastWordTime);
    this.isWordTimeKept = true;
    return this.spool.append(packOf(group.records), { notes: group.notes, wordTime, needsDisk: true });
  }
}
