import type { LogRecord } from "../../core/ports/event-log.ts";
import type { KeyedRecord } from "../../schemas/record-pack.ts";
import { codecOf, crc32c, LZ4 } from "./kafkajs-internals.ts";

/**
 * Kafka's record batch, format 2. kafkajs builds a dozen objects for each record, which cost more than counting it, so
 * this one layer is written here: https://kafka.apache.org/documentation/#recordbatch
 */

/** Where the header's fields are. */
const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTime: 27,
  maxTime: 35,
  producerId: 43,
  count: 57,
  records: 61,
};
const MAGIC = 2;
const FLAG = { logAppendTime: 0x08, transactional: 0x10, control: 0x20 };
/** Four numbers of up to five bytes, and three single bytes. */
const MAX_RECORD_OVERHEAD = 23;
/** What compression can add at worst. A topic may have its broker use another codec, and Snappy can add a sixth. */
const MAX_FRAME_BYTES = 64;
const MAX_GROWTH = 1.2;

export interface AbortedTransaction {
  producerId: string;
  firstOffset: string;
}

/** The first records whose batch is within `maxBytes` however badly they compress, and at least one. */
export function firstThatFit(records: KeyedRecord[], maxBytes: number): KeyedRecord[] {
  let room = (maxBytes - AT.records - MAX_FRAME_BYTES) / MAX_GROWTH;
  const firstLeft = records.findIndex(({ key, value }) => {
    room -= Buffer.byteLength(key) + value.length + MAX_RECORD_OVERHEAD;
    return room < 0;
  });
  return firstLeft < 0 ? records : records.slice(0, Math.max(1, firstLeft));
}

export async function encodeBatch(records: KeyedRecord[], time: number): Promise<Buffer> {
  const body = await codecOf(LZ4)?.compress({ buffer: encodeRecords(records) });
  const batch = Buffer.concat([Buffer.alloc(AT.records), body as Buffer]);
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeInt8(MAGIC, AT.magic);
  batch.writeInt16BE(LZ4, AT.attributes);
  batch.writeInt32BE(records.length - 1, AT.lastOffsetDelta);
  for (const at of [AT.baseTime, AT.maxTime]) batch.writeBigInt64BE(BigInt(time), at);
  // No producer id, epoch or sequence: each is -1.
  batch.fill(0xff, AT.producerId, AT.count);
  batch.writeInt32BE(records.length, AT.count);
  batch.writeUInt32BE(crc32c(batch.subarray(AT.attributes)), AT.crc);
  return batch;
}

function encodeRecords(records: KeyedRecord[]): Buffer {
  const most = records.reduce((size, { key, value }) => size + 3 * key.length + value.length + MAX_RECORD_OVERHEAD, 0);
  const bytes = Buffer.allocUnsafe(most);
  let at = 0;
  function write(number: number): void {
    let rest = number * 2;
    for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
    bytes[at++] = rest;
  }
  const sizeOf = (number: number): number => Math.ceil((33 - Math.clz32(number)) / 7);

  records.forEach(({ key, value }, offsetDelta) => {
    const keyLength = Buffer.byteLength(key);
    write(3 + sizeOf(offsetDelta) + sizeOf(keyLength) + keyLength + sizeOf(value.length) + value.length);
    // No attributes and no time of its own.
    at = bytes.writeUInt16BE(0, at);
    write(offsetDelta);
    write(keyLength);
    at += bytes.write(key, at);
    write(value.length);
    bytes.set(value, at);
    // No headers.
    at = bytes.writeUInt8(0, at + value.length);
  });
  return bytes.subarray(0, at);
}

/** The records from `offset` on, without transaction markers and aborted records. The last batch may be cut short. */
export async function decodeBatches(
  bytes: Buffer,
  offset: number,
  aborted: AbortedTransaction[],
): Promise<{ records: LogRecord[]; nextOffset: number }> {
  const ahead = aborted.toSorted((a, b) => Number(b.firstOffset) - Number(a.firstOffset));
  const aborting = new Set<string>();
  const decoding: Promise<LogRecord[]>[] = [];
  let nextOffset = offset;
  for (const batch of wholeBatches(bytes)) {
    const end = int64(batch, AT.baseOffset) + batch.readInt32BE(AT.lastOffsetDelta) + 1;
    nextOffset = Math.max(nextOffset, end);
    while (Number(ahead.at(-1)?.firstOffset) < end) aborting.add((ahead.pop() as AbortedTransaction).producerId);
    const attributes = batch.readInt16BE(AT.attributes);
    const producer = String(batch.readBigInt64BE(AT.producerId));
    if (attributes & FLAG.control) aborting.delete(producer);
    else if (!(attributes & FLAG.transactional && aborting.has(producer))) decoding.push(decodeRecords(batch, offset));
  }
  return { records: ([] as LogRecord[]).concat(...(await Promise.all(decoding))), nextOffset };
}

function wholeBatches(bytes: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let start = 0; start + AT.records <= bytes.length; ) {
    const end = start + AT.leaderEpoch + bytes.readInt32BE(start + AT.length);
    if (end > bytes.length) break;
    if (bytes[start + AT.magic] !== MAGIC) throw new Error("the topic has records in a format from before Kafka 0.11");
    batches.push(bytes.subarray(start, end));
    start = end;
  }
  return batches;
}

async function decodeRecords(batch: Buffer, from: number): Promise<LogRecord[]> {
  const attributes = batch.readInt16BE(AT.attributes);
  const body = batch.subarray(AT.records);
  const bytes = (await codecOf(attributes)?.decompress(body)) ?? body;
  const [baseOffset, baseTime] = [int64(batch, AT.baseOffset), int64(batch, AT.baseTime)];
  const appendTime = attributes & FLAG.logAppendTime ? int64(batch, AT.maxTime) : undefined;
  let at = 0;
  function read(): number {
    let zigzag = 0;
    for (let weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = bytes[at++] as number;
      zigzag += (byte & 0x7f) * weight;
    }
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  const records: LogRecord[] = [];
  for (let left = batch.readInt32BE(AT.count); left > 0; left--) {
    const end = read() + at;
    at++;
    const time = baseTime + read();
    const offset = baseOffset + read();
    // A length of -1 stands for null.
    const keyLength = Math.max(0, read());
    at += keyLength;
    const valueLength = Math.max(0, read());
    if (offset >= from)
      records.push({ offset, arrivedAt: appendTime ?? time, value: bytes.subarray(at, at + valueLength) });
    at = end;
  }
  return records;
}

const int64 = (bytes: Buffer, at: number): number => Number(bytes.readBigInt64BE(at));
