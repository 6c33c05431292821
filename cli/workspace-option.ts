import { type Command, Option } from "commander";
import type { Installation } from "../app/installation.ts";
import type { Directory } from "../core/access/directory.ts";
import { DEFAULT_WORKSPACE, type WorkspaceId, workspaceNameProblem } from "../schemas/access/workspace-names.ts";
import { withInstallation } from "./action.ts";
import { textWithout } from "./option-parsers.ts";
import type { Result } from "./output.ts";

export const workspaceOption = (about = "the workspace to work in (default: default)"): Option =>
  new Option("--workspace <name>", about).argParser(textWithout(workspaceNameProblem));

/** The one that the command's option names. */
export async function workspaceFor(command: Command, directory: Directory): Promise<WorkspaceId> {
  return (await directory.requireWorkspace(command.opts().workspace ?? DEFAULT_WORKSPACE)).id;
}

export function inWorkspace(
  command: Command,
  task: (installation: Installation, workspace: WorkspaceId) => Promise<Result | undefined>,
): Promise<void> {
  return withInstallation(command, async (installation) =>
    task(installation, await workspaceFor(command, installation.directory)),
  );
}
