import { randomBytes } from "node:crypto";
import type { Activity } from "../../schemas/activity.ts";
import { AVRO_TYPES, currentVersion } from "../../schemas/avro.ts";
import { encodePack, type KeyedRecord } from "../../schemas/spool/record-pack.ts";

/** Records are cut from blocks of this size, since a buffer of its own costs a record as much as its encoding. */
const BLOCK_BYTES = 64 * 1024;

/** Numbers events, which must then reach the spool in that order. Its id is new, so no sequence is ever used twice. */
export class Numbering {
  readonly id = randomBytes(9).toString("base64url");
  private sequence = 0;
  private block = Buffer.alloc(0);
  private used = 0;

  /** Takes the event over. */
  record(event: Activity): KeyedRecord {
    event.producer = this.id;
    event.sequence = ++this.sequence;
    return { key: event.subject, value: this.encode(event) };
  }

  private encode(event: Activity): Buffer {
    const { block, used } = this;
    // Below zero, it is by how much the room fell short.
    const end = AVRO_TYPES.activity.encode(event, block, used);
    if (end >= 0) {
      this.used = end;
      return block.subarray(used, end);
    }
    this.block = Buffer.allocUnsafe(Math.max(BLOCK_BYTES, block.length - used - end));
    this.used = 0;
    return this.encode(event);
  }
}

export const packOf = (records: KeyedRecord[]): Buffer => encodePack({ label: currentVersion("activity"), records });
