/**
 * A place in one partition's log: generation × 2^43 + offset. It is exact in a JavaScript number, and as an HBase
 * timestamp it outranks any wall clock. A position is exclusive: "up to P" means the records before P.
 */
export type Position = number;

export const OFFSETS_PER_GENERATION = 2 ** 43;
/** The last whose positions are exact. */
export const MAX_GENERATION = 1023;

export function positionOf(generation: number, offset: number): Position {
  return generation * OFFSETS_PER_GENERATION + offset;
}

export function generationOf(position: Position): number {
  return Math.floor(position / OFFSETS_PER_GENERATION);
}

export function offsetOf(position: Position): number {
  return position % OFFSETS_PER_GENERATION;
}

/** Of an installation's first log. */
export const LOG_START = positionOf(1, 0);
