/**
 * The spool's file of state is a row of slots, each with one cell. It has its full size from the start, so it can be
 * written when the disk is full.
 */

export const STATE_FILE = "state.v1";
export const SLOT_BYTES = 64;
export const SLOT_COUNT = 64;

/** The first holds a shipper and the start and end of its claim, the second a time, and each of the rest a shortfall. */
export const SLOTS = { claim: 0, wordTime: 1, firstShortfall: 2 };

/** The clicks that one process has redirected, in one stretch of trouble, and that the spool does not have. */
export interface Shortfall {
  id: number;
  /** In the process's memory. */
  held: number;
  lost: number;
  /** When the trouble began, and when the process last said so. */
  from: number;
  to: number;
  /** `to`, by the machine's monotonic clock. */
  stamp: number;
}

export const SHORTFALL_FIELDS = ["id", "held", "lost", "from", "to", "stamp"] as const satisfies (keyof Shortfall)[];
