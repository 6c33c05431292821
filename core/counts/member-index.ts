import { bareName, beside } from "../../schemas/access/workspace-names.ts";
import { membersPrefix, placeOf, subjectsPrefix } from "../../schemas/counts/member-index.ts";
import { partsOfMemberRow } from "../../schemas/counts/rows.ts";
import type { MemberState } from "../../schemas/history-values.ts";
import { hasActors } from "./metrics.ts";

/** Where a member row with this word is listed. */
export function indexNames(row: string, word: MemberState | undefined): string[] {
  if (!word?.on) return [];
  const { subject, metric, member } = partsOfMemberRow(row);
  const bySubject = membersPrefix(subject, metric) + placeOf(word.since, member);
  if (!hasActors(metric)) return [bySubject];
  return [bySubject, subjectsPrefix(beside(subject, member), metric) + placeOf(word.since, bareName(subject))];
}

/** The names that a member loses when one word follows another. */
export function outdatedNames(row: string, before: MemberState | undefined, after: MemberState | undefined): string[] {
  return after?.on && after.since === before?.since ? [] : indexNames(row, before);
}
