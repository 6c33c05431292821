import {
  ANY_PREFIX,
  DEFAULT_WORKSPACE,
  prefixOf,
  WORKSPACE_MARK,
  type WorkspaceId,
} from "../../schemas/access/workspace-names.ts";
import { literal, portableText } from "./sql-text.ts";

/** The prefix of `workspace-names.ts`, in SQL. Each takes an expression that gives a stored name, or null. */

const MARK = portableText(WORKSPACE_MARK);

export function isIn(workspace: WorkspaceId, name = "subject"): string {
  return workspace === DEFAULT_WORKSPACE
    ? `(starts_with(${name}, ${MARK}) IS NOT TRUE)`
    : `(starts_with(${name}, ${literal(prefixOf(workspace))}) IS TRUE)`;
}

const partOr = (name: string, part: number, otherwise: string): string =>
  `CASE WHEN left(${name}, 1) = ${MARK} THEN split_part(${name}, ${MARK}, ${part}) ELSE ${otherwise} END`;

export const workspaceIn = (name: string): string => partOr(name, 2, literal(DEFAULT_WORKSPACE));
export const bare = (name: string): string => partOr(name, 3, name);
/** The reverse. */
export const storedIn = (workspace: string, name: string): string =>
  `CASE ${workspace} WHEN ${literal(DEFAULT_WORKSPACE)} THEN ${name} ELSE concat(${MARK}, ${workspace}, ${MARK}, ${name}) END`;

/** For a row of the archive. A dead letter has no subject, and is that workspace's whose prefix is in its bytes. */
export function isRecordOf(workspace: WorkspaceId, name = "subject"): string {
  // As text, a blob has its control characters as \x1F.
  const pattern = (workspace === DEFAULT_WORKSPACE ? ANY_PREFIX : prefixOf(workspace).replace(".", "\\.")).replaceAll(
    WORKSPACE_MARK,
    "\\\\x1F",
  );
  const hasPrefix = `regexp_matches(raw::VARCHAR, ${literal(pattern)})`;
  return `CASE WHEN raw IS NULL THEN ${isIn(workspace, name)} ELSE ${workspace === DEFAULT_WORKSPACE ? "NOT " : ""}${hasPrefix} END`;
}
