import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Spool } from "../../core/ports/spool.ts";
import type { Activity } from "../../schemas/activity.ts";
import { AVRO_TYPES, currentVersion } from "../../schemas/avro.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import type { WriteToken } from "../../schemas/log/token.ts";
import { encodePack, type KeyedRecord } from "../../schemas/spool/record-pack.ts";
import { decodeWordTimeNote, WORD_TIME_NOTE_KEY, wordTimeNote } from "../../schemas/spool/spool-notes.ts";
import { notBefore } from "../client/not-before.ts";

/** A group that has reached this size takes no further write, so many small writes never add up to a large entry. */
const FULL_GROUP_BYTES = 1024 * 1024;

/** The writes that came during the last commit, or in one turn of the event loop. They reach the spool as one entry. */
interface Group {
  records: KeyedRecord[];
  bytes: number;
  notes: Map<string, Buffer>;
  needsDisk: boolean;
  spooled: Promise<number>;
}

/** Numbers events and puts them in the spool. Its id is new at each start, so no sequence is ever used twice. */
export class Producer extends EventEmitter<{ spooled: [] }> {
  private readonly id = randomBytes(9).toString("base64url");
  private readonly spool: Spool;
  private readonly partitions: number;
  private sequence = 0;
  private lastWordTime = 0;
  private isWordTimeNoted = true;
  private group: Group | undefined;
  private lastCommit: Promise<unknown> = Promise.resolve();

  constructor(spool: Spool, partitions: number) {
    super();
    this.spool = spool;
    this.partitions = partitions;
  }

  /** Resolves once the events, and the notes with them, would survive a loss of power. */
  async send(events: Activity[], notes?: Map<string, Buffer>): Promise<{ token: WriteToken; spoolIndex: number }> {
    const own = events.map((event) => ({ ...event }));
    const spooled = this.appendAll(own, notes);
    const sequences = new Map<number, number>();
    for (const { subject, sequence } of own) sequences.set(partitionOf(subject, this.partitions), sequence);
    return { token: { producer: this.id, sequences }, spoolIndex: await spooled };
  }

  /** For a visitor's click, which it takes over. Resolves once that would survive the death of this process. */
  append(event: Activity): Promise<unknown> {
    const group = this.groupWithRoom();
    this.add(group, event);
    return group.spooled;
  }

  /** As `send`, for events that nobody will wait to read. It takes them over, and gives their index in the spool. */
  appendAll(events: Activity[], notes?: Map<string, Buffer>): Promise<number> {
    const group = this.groupWithRoom();
    group.needsDisk = true;
    for (const event of events) this.add(group, event);
    for (const [key, note] of notes ?? []) group.notes.set(key, note);
    return group.spooled;
  }

  /**
   * The time for a word that names none: `now`, unless an earlier word of this spool, or the one of `elsewhere`, was
   * given a later one. It is noted with the next commit, so that it holds for the folder's other processes too.
   */
  orderedTime(now: number, elsewhere = 0): number {
    const noted = decodeWordTimeNote(this.spool.note(WORD_TIME_NOTE_KEY));
    this.lastWordTime = notBefore([this.lastWordTime, noted, elsewhere], now);
    this.isWordTimeNoted = false;
    return this.lastWordTime;
  }

  private add(group: Group, event: Activity): void {
    event.producer = this.id;
    event.sequence = ++this.sequence;
    const value = AVRO_TYPES.activity.toBuffer(event);
    group.records.push({ key: event.subject, value });
    group.bytes += value.length;
  }

  private groupWithRoom(): Group {
    if (this.group && this.group.bytes < FULL_GROUP_BYTES) return this.group;
    const spooled = this.lastCommit.then(() => nextTurn()).then(() => this.commit(group));
    const group: Group = { records: [], bytes: 0, notes: new Map(), needsDisk: false, spooled };
    this.lastCommit = spooled.catch(() => {});
    this.group = group;
    return group;
  }

  private async commit(group: Group): Promise<number> {
    if (this.group === group) this.group = undefined;
    const { records, notes, needsDisk } = group;
    if (!this.isWordTimeNoted) notes.set(...wordTimeNote(this.lastWordTime));
    this.isWordTimeNoted = true;
    const index = await this.spool.append(encodePack({ label: currentVersion("activity"), records }), notes, needsDisk);
    this.emit("spooled");
    return index;
  }
}
