/** One holder's part of a counter. */
export interface Share {
  holder: string;
  amount: number;
  /** The most that the counter may be with it. */
  limit: number;
  /** After this the amount stays in the counter, and is no longer the holder's to change. */
  keepMs: number;
}

export interface Counters {
  /** Gives the counter's new value. */
  add(name: string, amount: number, keepMs: number): Promise<number>;
  /** Puts the share in the place of its holder's last, if it is within its limit. Gives the counter without either. */
  setShare(name: string, share: Share, keepMs: number): Promise<number>;
}

/** Small values that the edges agree on. Each goes `keepMs` after it was first set, and may be lost before. */
export interface SharedValues extends Counters {
  /** Gives the first text that anybody offered. */
  offer(name: string, text: string, keepMs: number): Promise<string>;
  /** Gives the stored time if it is ahead by at most `maxLeadMs`. Otherwise it keeps this one for that long, and gives it. */
  advance(name: string, time: number, maxLeadMs: number): Promise<number>;
}
