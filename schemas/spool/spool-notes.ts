import { createHash } from "node:crypto";

/** The notes that `--follow` and `links import` keep in the spool. A key starts with its format and version. */

/** Hashed, since a path may be longer than a key. */
export const followNoteKey = (path: string): string =>
  `follow.v1 ${createHash("sha256").update(path).digest("base64url")}`;

/** Rotated files that were last modified before `since` hold nothing unread. */
export const followNote = (path: string, since: number): [string, Buffer] => [
  followNoteKey(path),
  Buffer.from(String(since)),
];
export const decodeFollowNote = (note: Buffer | undefined): number | undefined => note && Number(note.toString());

/** Whether the opening balance of an imported link has been sent. */
export type BalanceState = "due" | "sent";

export const balanceNoteKey = (claim: string): string => `balance.v1 ${claim}`;
export const balanceNote = (claim: string, state: BalanceState): [string, Buffer] => [
  balanceNoteKey(claim),
  Buffer.from(state),
];
export const decodeBalanceNote = (note: Buffer | undefined): BalanceState | undefined =>
  note?.toString() as BalanceState | undefined;
