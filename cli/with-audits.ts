import { userInfo } from "node:os";
import type { Command } from "commander";
import { Audits } from "../app/batch/audits.ts";
import { withInstallation } from "./action.ts";
import type { Result } from "./output.ts";

export function withAudits(command: Command, task: (audits: Audits) => Promise<Result>): Promise<void> {
  return withInstallation(command, (installation) => task(new Audits(installation)));
}

/** Who signs a retraction that names no author. A container's user may have no name. */
export function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    return "unknown";
  }
}
