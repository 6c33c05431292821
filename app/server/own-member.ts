import type { Installation } from "../installation.ts";
import type { CrewView, Member } from "./crew.ts";
import { DUTIES, runEdge } from "./duties.ts";
import type { Front } from "./front.ts";
import type { Duty } from "./roles.ts";
import { Supervisor } from "./supervisor.ts";

/** Takes up this process's duties. `ended` resolves after `stopStages`, and rejects if a bug ended a stage. */
export function startOwnMember(
  installation: Installation,
  { duties, front }: { duties: Duty[]; front: Front | undefined },
  crew: CrewView,
): { member: Member; ended: Promise<void> } {
  const supervisor = new Supervisor(installation.logger, (troubles) => crew.report(troubles));
  for (const duty of duties) {
    if (duty !== "edge") DUTIES[duty](installation, supervisor);
    else runEdge(installation, supervisor, (front as Front).api);
  }
  const member: Member = {
    finishRequests: async () => front?.close(),
    stopStages: async () => supervisor.stop(),
    runningStages: async () => supervisor.runningStages(),
    figures: async () => front?.api.gauges.ownFigures() ?? [],
    refresh: async () => void (await Promise.all([front?.api.links.refresh(), installation.directory.refresh()])),
  };
  return { member, ended: supervisor.ended().finally(() => front?.close()) };
}
