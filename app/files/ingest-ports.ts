import { pastClicksOf } from "../../batch/audit/past-clicks.ts";
import type { IngestPorts } from "../../producers/files/ingest.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import type { Installation } from "../installation.ts";

/** For all the files of one command. */
export function ingestPortsOf(installation: Installation, workspace: WorkspaceId): Installation & IngestPorts {
  return {
    ...installation,
    workspace,
    types: installation.directory.typesOf(workspace),
    timeZone: installation.calendar.timeZone,
    pastClicks: pastClicksOf(installation, workspace),
  };
}
