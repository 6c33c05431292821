import type { Difference } from "../../../core/audit/runs.ts";
import { DEFAULT_WORKSPACE } from "../../../schemas/access/workspace-names.ts";
import { userSubject } from "../../../schemas/feeds/post.ts";
import type { Erasure } from "./erasures.ts";
import { mentions } from "./scrub.ts";

export function namesPerson({ workspace = DEFAULT_WORKSPACE, subject, value }: Difference, erasure: Erasure): boolean {
  const { actor } = erasure;
  return (
    workspace === erasure.workspace &&
    ([`@${actor}`, userSubject(actor)].includes(subject) ||
      [actor, userSubject(actor)].some((name) => value.endsWith(` ${name}`)) ||
      mentions(value.split(" comment ")[1] ?? "", actor))
  );
}
