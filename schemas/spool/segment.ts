import crc32 from "crc-32";
import { cellBytes, decodeCell } from "./cells.ts";
import { decodePack, encodePack } from "./record-pack.ts";

/** A segment is one file of the spool: a head that is overwritten in place, and then frames that one process appends. */

export const SEGMENT_VERSION = 1;

export interface SegmentName {
  /** New for each process. Writers sort by the time at which they began. */
  writer: string;
  /** Tells one start of the machine from another. */
  boot: string;
  /** Rises by one with each of the writer's segments. */
  number: number;
}

export const segmentFile = ({ writer, boot, number }: SegmentName): string =>
  `${writer}.${boot}.${number}.v${SEGMENT_VERSION}`;

/** A segment has this name until its head and first frame are written. */
export const draftFile = (writer: string): string => `${writer}.draft`;
export const isDraft = (file: string): boolean => file.endsWith(".draft");

export function parseSegmentFile(file: string): (SegmentName & { version: number }) | undefined {
  const [, writer, boot = "", number, version] = /^([\w-]+)\.(\w*)\.(\d+)\.v(\d+)$/.exec(file) ?? [];
  return writer === undefined ? undefined : { writer, boot, number: Number(number), version: Number(version) };
}

/** Where the head's fields are. Each is safe to lose: the segment is then sealed, shipped again, or of unknown length. */
export const HEAD = { isOpen: 0, shipped: 1, length: 1 + cellBytes(1), bytes: 1 + 2 * cellBytes(1) };
export const [OPEN, SEALED] = [Buffer.of(1), Buffer.of(0)];
export const NEW_HEAD = Buffer.concat([OPEN], HEAD.bytes);

export interface SegmentHead {
  /** Nothing that is appended from now on counts as written. */
  isSealed: boolean;
  /** The log has the frames before this offset. */
  shipped: number;
  /** At least this much has reached the disk. */
  length: number;
}

export function decodeHead(bytes: Buffer): SegmentHead {
  const [shipped = HEAD.bytes] = decodeCell(bytes, HEAD.shipped, 1) ?? [];
  const [length = 0] = decodeCell(bytes, HEAD.length, 1) ?? [];
  return { isSealed: bytes[HEAD.isOpen] !== OPEN[0], shipped, length };
}

export interface Frame {
  /** By the machine's monotonic clock, which orders the frames of different writers. */
  stamp: number;
  notes: Map<string, Buffer>;
  pack: Buffer;
}

/** Then come the notes, the pack and `LAST_BYTE`. The start has a checksum of its own, so a bad length is no torn end. */
const AT = { frameBytes: 0, notesBytes: 4, stamp: 8, bodyCrc: 16, startCrc: 20, body: 24 };
export const FRAME_START_BYTES = AT.body;
/** Not zero, which is what a loss of power can leave in place of a file's end. */
const LAST_BYTE = 0xff;
const NO_NOTES = Buffer.alloc(0);

export function encodeFrame({ stamp, notes, pack }: Frame): Buffer {
  const records = [...notes].map(([key, value]) => ({ key, value }));
  const noted = records.length > 0 ? encodePack({ label: 0, records }) : NO_NOTES;
  const frame = Buffer.allocUnsafe(AT.body + noted.length + pack.length + 1);
  frame.set(noted, AT.body);
  frame.set(pack, AT.body + noted.length);
  frame[frame.length - 1] = LAST_BYTE;
  frame.writeUInt32BE(frame.length, AT.frameBytes);
  frame.writeUInt32BE(noted.length, AT.notesBytes);
  frame.writeDoubleBE(stamp, AT.stamp);
  frame.writeInt32BE(crc32.buf(frame.subarray(AT.body)), AT.bodyCrc);
  frame.writeInt32BE(crc32.buf(frame.subarray(0, AT.startCrc)), AT.startCrc);
  return frame;
}

/** Of the frame that these bytes start with. Undefined if they are no whole start of one. */
export function frameBytesOf(start: Buffer): number | undefined {
  const isSound =
    start.length >= AT.body && start.readInt32BE(AT.startCrc) === crc32.buf(start.subarray(0, AT.startCrc));
  return isSound ? start.readUInt32BE(AT.frameBytes) : undefined;
}

/** Undefined unless the bytes are one frame, whole and sound. */
export function decodeFrame(frame: Buffer): Frame | undefined {
  if (frameBytesOf(frame) !== frame.length) return undefined;
  if (frame.readInt32BE(AT.bodyCrc) !== crc32.buf(frame.subarray(AT.body))) return undefined;
  const packAt = AT.body + frame.readUInt32BE(AT.notesBytes);
  const noted = packAt > AT.body ? decodePack(frame.subarray(AT.body, packAt)).records : [];
  return {
    stamp: frame.readDoubleBE(AT.stamp),
    notes: new Map(noted.map(({ key, value }) => [key, value])),
    pack: frame.subarray(packAt, -1),
  };
}
