/** Small values that the edges agree on. Each goes `keepMs` after it was first set, and may be lost before. */
export interface SharedValues {
  /** Gives the counter's new value. */
  add(name: string, amount: number, keepMs: number): Promise<number>;
  /** Gives the first text that anybody offered. */
  offer(name: string, text: string, keepMs: number): Promise<string>;
}
