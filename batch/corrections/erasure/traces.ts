import type { Difference } from "../../../core/audit/runs.ts";
import { DEFAULT_WORKSPACE } from "../../../schemas/access/workspace-names.ts";
import { userSubject } from "../../../schemas/feeds/post.ts";
import type { WholeLogPorts } from "../../archive/whole-log.ts";
import { literal } from "../../sql/sql-text.ts";
import { isIn } from "../../sql/workspace-sql.ts";
import { type Erasure, journalIn } from "./erasures.ts";
import { mentions, subjectOfPerson } from "./scrub.ts";

/** How to know the person in the files that are made from the archive's records. */

/** A condition on a snapshot's words. */
export async function isWordOf({ archive }: WholeLogPorts, erasure: Erasure): Promise<string> {
  const withdrawn = `SELECT (subject, metric, member) FROM ${await journalIn(archive.store, erasure)} WHERE change = 'words'`;
  return `(member = ${literal(erasure.actor)} AND ${isIn(erasure.workspace)}) OR subject = ${literal(subjectOfPerson(erasure))}
    OR (subject, metric, member) IN (${withdrawn})`;
}

export function namesPerson({ workspace = DEFAULT_WORKSPACE, subject, value }: Difference, erasure: Erasure): boolean {
  const { actor } = erasure;
  return (
    workspace === erasure.workspace &&
    ([`@${actor}`, userSubject(actor)].includes(subject) ||
      [actor, userSubject(actor)].some((name) => value.endsWith(` ${name}`)) ||
      mentions(value.split(" comment ")[1] ?? "", actor))
  );
}
