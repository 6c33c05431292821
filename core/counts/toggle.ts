import type { MemberState } from "../../schemas/history-values.ts";

/** Of two words in log order, the one that stands: the greater time, then the later in the log. */
export function latestState(earlier: MemberState | undefined, later: MemberState): MemberState {
  if (earlier !== undefined && earlier.time > later.time) return earlier;
  return earlier?.on && later.on ? { ...later, since: earlier.since } : later;
}

/** How the total moves when a member's standing word changes. A member with no word is off. */
export function flip(before: MemberState | undefined, after: MemberState): number {
  return Number(after.on) - Number(before?.on ?? false);
}
