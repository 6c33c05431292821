import type { Position } from "../../schemas/log/position.ts";

/** What a run counts: a partition's records before `cut`, either all of them or those from `floor` on. */
export interface Span {
  partition: number;
  floor: Position;
  cut: Position;
  full: boolean;
}
