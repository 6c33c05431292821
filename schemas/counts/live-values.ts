import type { MemberState } from "../history-values.ts";

/** Part of the name of every key or database of the live store, so that two formats never meet. */
export const LIVE_FORMAT = "v1";

/** A member's entry is named like its history row. No subject is empty, so a mark's name is never one of those. */
export const markEntry = (producer: string): string => `\tP\t${producer}`;
/** The witness of the partition's checkpoint. */
export const WITNESS_ENTRY = "\tW";
/** The floor's `idTimes`, `marksLostUpTo` and `latestClaim`. The last also rises between floors. */
export const ID_TIMES_ENTRY = "\tI";
export const MARKS_LOST_ENTRY = "\tL";
export const LATEST_CLAIM_ENTRY = "\tC";
/** The floor's `clock`, and the highest that a processor's has read since some position, as `TIME,POSITION`. */
export const FLOOR_CLOCK_ENTRY = "\tF";
export const COUNTING_CLOCK_ENTRY = "\tK";
/** Set for a producer that may be one whose mark was dropped. */
export const strangerEntry = (producer: string): string => `\tS\t${producer}`;
/** Names the subject's latest correction, for as long as that is not reconciled. */
export const correctionEntry = (subject: string): string => `${subject}\tX`;
export const idEntry = (subject: string, id: string): string => `${subject}\t${id}`;

/**
 * `sure` is false while the word is only the latest that live has seen, and history may hold a later one or
 * another `since`.
 */
export interface LiveMemberState extends MemberState {
  sure: boolean;
  /** An event that may not count has gone into it, so not even history can make it sure. */
  isTainted?: boolean | undefined;
  /** The correction that was waiting when the word came. Only words after that one have gone into it. */
  after?: string | undefined;
}

export function encodeLiveMemberState({ on, time, since, sure, isTainted, after }: LiveMemberState): string {
  const times = since === time ? time : `${time} ${since}`;
  return `${on ? "+" : "-"}${isTainted ? "!" : sure ? "=" : "?"}${times}${after === undefined ? "" : `\t${after}`}`;
}

export function decodeLiveMemberState(text: string): LiveMemberState {
  const [times = "", after] = text.slice(2).split("\t");
  const [time = 0, since = time] = times.split(" ").map(Number);
  return { on: text[0] === "+", sure: text[1] === "=", isTainted: text[1] === "!", time, since, after };
}

export const encodeTimes = (times: number[]): string => times.join(",");
export const decodeTimes = (text: string): number[] => (text === "" ? [] : text.split(",").map(Number));
