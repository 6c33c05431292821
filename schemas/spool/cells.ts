import crc32 from "crc-32";

/** A cell is a few numbers that are overwritten in place: 8 bytes each, and then their CRC-32. Big-endian. */

export const cellBytes = (count: number): number => 8 * count + 4;

export function encodeCell(numbers: number[]): Buffer {
  const cell = Buffer.allocUnsafe(cellBytes(numbers.length));
  const end = numbers.reduce((at, number) => cell.writeDoubleBE(number, at), 0);
  cell.writeInt32BE(crc32.buf(cell.subarray(0, end)), end);
  return cell;
}

/** Undefined if it is blank, damaged or cut short. */
export function decodeCell(bytes: Buffer, at: number, count: number): number[] | undefined {
  const end = at + 8 * count;
  if (bytes.length < end + 4 || bytes.readInt32BE(end) !== crc32.buf(bytes.subarray(at, end))) return undefined;
  return Array.from({ length: count }, (_, index) => bytes.readDoubleBE(at + 8 * index));
}
