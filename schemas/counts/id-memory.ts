import { endianness } from "node:os";
import { z } from "zod";
import { decode, encode, v } from "../history-values.ts";

/** What live knows of the ids that have left its two windows. */

/** Event times, both included. */
const TIMES = z.tuple([z.int(), z.int()]);
export type Times = z.infer<typeof TIMES>;

const ID_MEMORY = z.object({
  /** Every id before this position is in a window, in a filter or among the lost. */
  upTo: z.int(),
  /** When the newer window was opened. It makes the text differ whenever the windows do. */
  openedAt: z.int(),
  /** Oldest first. A filter is a sorted list of fingerprints, stored apart and named by its content. */
  filters: z.array(z.object({ name: z.string(), size: z.int(), times: TIMES })),
  /** Covers the ids of which nothing is left. */
  lost: TIMES.nullable(),
});
export type IdMemory = z.infer<typeof ID_MEMORY>;

const ID_MEMORY_VALUE = ID_MEMORY.extend({ v });

export const encodeIdMemory = ({ upTo, openedAt, filters, lost }: IdMemory): string =>
  encode({ upTo, openedAt, filters, lost });

export function decodeIdMemory(text: string): IdMemory {
  return text === "" ? { upTo: 0, openedAt: 0, filters: [], lost: null } : decode(text, ID_MEMORY_VALUE);
}

/** A fingerprint is 49 bits of an id's hash, and then the day of its time among this many. So an id's days lie together. */
export const SLOTS = 16;
export const slotOf = (time: number): number => Math.floor(time / 86_400_000);

/** The id's fingerprint in slot 0. Among two million others, a new id finds its own once in 280 million times. */
export function firstFingerprint(name: string): number {
  let low = 0x811c9dc5 | 0;
  let high = 0x9e3779b9 | 0;
  for (let at = 0; at < name.length; at++) {
    const unit = name.charCodeAt(at);
    low = Math.imul(low ^ unit, 0x85ebca6b);
    low ^= low >>> 15;
    high = (Math.imul(high ^ unit, 0xc2b2ae35) + low) | 0;
    high ^= high >>> 13;
  }
  high = Math.imul(high, 0x27d4eb2f);
  low = Math.imul(low ^ (high >>> 16), 0x165667b1);
  return ((high >>> 0) * 2 ** 17 + (low >>> 15)) * SLOTS;
}

/** Eight bytes a fingerprint, as little-endian doubles. */
export const encodeFilter = (fingerprints: Float64Array): Buffer => reordered(Buffer.from(fingerprints.slice().buffer));

export const decodeFilter = (bytes: Buffer): Float64Array =>
  new Float64Array(reordered(Buffer.from(new Uint8Array(bytes).buffer)).buffer);

const reordered = (bytes: Buffer): Buffer => (endianness() === "LE" ? bytes : bytes.swap64());
