import type { Position } from "../../schemas/log/position.ts";

/** Tells those who wait for commands that they are decided. Any such word may be lost, so they also ask history. */
export interface Verdicts {
  /** For a position before which every command's sender may be answered. It cannot fail. */
  announce(decidedUpTo: Position): void;
  /** Until the function that it gives is called. */
  listen(listener: (decidedUpTo: Position) => void): () => void;
}
