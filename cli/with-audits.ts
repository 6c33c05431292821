import { userInfo } from "node:os";
import type { Command } from "commander";
import { Audits } from "../app/batch/audits.ts";
import type { WorkspaceId } from "../schemas/access/workspace-names.ts";
import type { Result } from "./output.ts";
import { inWorkspace } from "./workspace-option.ts";

export function withAudits(
  command: Command,
  task: (audits: Audits, workspace: WorkspaceId) => Promise<Result>,
): Promise<void> {
  return inWorkspace(command, (installation, workspace) => task(new Audits(installation), workspace));
}

/** Who signs a retraction that names no author. A container's user may have no name. */
export function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    return "unknown";
  }
}
