/** History keys give the partition two hex digits. */
export const MAX_PARTITIONS = 256;

const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

/** Room for any key that passes validation, so that hashing allocates nothing. */
const scratch = Buffer.alloc(1024);

/** MurmurHash2 of the text's UTF-8 bytes, with Kafka's seed and its sign bit cleared. */
export function hashKey(key: string): number {
  const length = scratch.write(key);
  const whole = length & ~3;
  let hash = SEED ^ length;
  for (let at = 0; at < whole; at += 4) {
    const word = Math.imul(scratch.readInt32LE(at), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (whole < length) hash = Math.imul(hash ^ scratch.readUIntLE(whole, length - whole), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return (hash ^ (hash >>> 15)) & 0x7fffffff;
}

/** The partition that Kafka's Java client picks for this key. */
export function partitionOf(key: string, partitions: number): number {
  return hashKey(key) % partitions;
}

export function allPartitions(partitions: number): number[] {
  return Array.from({ length: partitions }, (_, partition) => partition);
}
