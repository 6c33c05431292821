import { bareName, beside, withLead } from "../access/workspace-names.ts";
import type { KeyRange } from "../history-keys.ts";
import { memberRow } from "./rows.ts";

/**
 * The names that list a toggle's members by time, the same in live and in history. An index may hold names that are out
 * of date, so readers check each against the member's word.
 */

const END_OF_TIME = 2 ** 48 - 1;
const TIME_DIGITS = 12;
const PLACE = /^([0-9a-f]{12})\t([^\t]+)$/;

/** Start the names of a subject's members, and of a member's subjects. No subject starts with `@`. The member has the workspace's prefix, and places do not. */
export const membersPrefix = (subject: string, metric: string): string => `${subject}\tN\t${metric}\t`;
export const subjectsPrefix = (member: string, metric: string): string => `${withLead("@", member)}\tU\t${metric}\t`;

/** The names of a member's subjects, for every metric. */
export const allSubjectsRange = (member: string): KeyRange => ({
  from: `${withLead("@", member)}\tU\t`,
  to: `${withLead("@", member)}\tU\n`,
});

/** The member row behind one of those. */
export function rowOfSubjectsName(name: string): string {
  const [member = "", , metric = "", , subject = ""] = bareName(name).slice(1).split("\t");
  return memberRow(beside(name, subject), metric, member);
}

/** Follows the prefix. Places sort newest first, and by name within one millisecond. */
export function placeOf(time: number, name: string): string {
  return `${(END_OF_TIME - time).toString(16).padStart(TIME_DIGITS, "0")}\t${name}`;
}

export const AFTER_ALL_PLACES = "g";

export function parsePlace(place: string): { time: number; name: string } | undefined {
  const [, digits, name] = PLACE.exec(place) ?? [];
  return digits && name ? { time: END_OF_TIME - Number.parseInt(digits, 16), name } : undefined;
}
