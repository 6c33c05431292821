/** Many keyed records in one value: how the spool and the embedded log store a batch. */

export interface KeyedRecord {
  key: string;
  value: Buffer;
}

/** `label` is one number that holds for the whole pack: a schema version in the spool, an arrival time in the log. */
export interface RecordPack {
  label: number;
  records: KeyedRecord[];
}

// Version (1 byte) and label (6), then for each record: key length (2), value length (4), key, value. Big-endian.
const VERSION = 1;
const PACK_HEADER_BYTES = 7;
const RECORD_HEADER_BYTES = 6;

export function encodePack({ label, records }: RecordPack): Buffer {
  let size = PACK_HEADER_BYTES;
  for (const { key, value } of records) size += RECORD_HEADER_BYTES + Buffer.byteLength(key) + value.length;
  const pack = Buffer.allocUnsafe(size);
  pack[0] = VERSION;
  let at = pack.writeUIntBE(label, 1, 6);
  for (const { key, value } of records) {
    const keyBytes = pack.write(key, at + RECORD_HEADER_BYTES);
    pack.writeUInt16BE(keyBytes, at);
    pack.writeUInt32BE(value.length, at + 2);
    at += RECORD_HEADER_BYTES + keyBytes;
    pack.set(value, at);
    at += value.length;
  }
  return pack;
}

export function decodePack(pack: Buffer): RecordPack {
  if (pack[0] !== VERSION) throw new Error(`A stored batch has format ${pack[0]}, which is from a newer Tallyhouse.`);
  const records: KeyedRecord[] = [];
  for (let at = PACK_HEADER_BYTES; at < pack.length; ) {
    const keyStart = at + RECORD_HEADER_BYTES;
    const valueStart = keyStart + pack.readUInt16BE(at);
    at = valueStart + pack.readUInt32BE(at + 2);
    records.push({ key: pack.toString("utf8", keyStart, valueStart), value: pack.subarray(valueStart, at) });
  }
  return { label: pack.readUIntBE(1, 6), records };
}
