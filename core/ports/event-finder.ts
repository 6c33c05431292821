import type { Activity } from "../../schemas/activity.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { Fate } from "../audit/explanation.ts";

export interface EventQuery {
  subject: string;
  /** Event times. `to` is exclusive. */
  from: number;
  to: number;
  /** Where in the log to go on. */
  start: Position;
  limit: number;
}

export interface FoundEvent extends Activity {
  id: string;
  position: Position;
  arrivedAt: number;
  fate: Fate;
}

/** A subject's events as they were received, in log order. A page may be short though `next` is not null. */
export type FindEvents = (query: EventQuery) => Promise<{ events: FoundEvent[]; next: Position | null }>;
