import type { Installation } from "../installation.ts";
import { runAnalytics } from "./analytics-duty.ts";
import type { CrewView, Member } from "./crew.ts";
import { DUTIES, runEdge, takeRequests } from "./duties.ts";
import type { Front } from "./front.ts";
import type { Duty, Role } from "./roles.ts";
import { Supervisor } from "./supervisor.ts";

/** Takes up this process's duties. `ended` resolves after `stopStages`, and rejects if a bug ended a stage. */
export function startOwnMember(
  installation: Installation,
  { roles, duties, front }: { roles: Role[]; duties: Duty[]; front: Front | undefined },
  crew: CrewView,
): { member: Member; ended: Promise<void> } {
  const supervisor = new Supervisor(installation.logger, (troubles) => crew.report(troubles));
  for (const duty of duties) {
    if (duty === "edge") runEdge(installation, supervisor, (front as Front).api);
    else if (duty !== "analytics") DUTIES[duty](installation, supervisor);
  }
  const isForAnalytics = roles.includes("analytics");
  if (front && isForAnalytics && !roles.includes("api")) takeRequests(installation, supervisor, front.api, "analytics");
  const analyse = duties.includes("analytics") ? runAnalytics(installation, supervisor, isForAnalytics) : undefined;
  const member: Member = {
    analyse: (question) => (analyse as NonNullable<typeof analyse>)(question),
    finishRequests: async () => front?.close(),
    stopStages: async () => supervisor.stop(),
    runningStages: async () => supervisor.runningStages(),
    figures: async () => front?.api.gauges.ownFigures() ?? [],
    refresh: async () => void (await Promise.all([front?.api.links.refresh(), installation.directory.refresh()])),
  };
  return { member, ended: supervisor.ended().finally(() => front?.close()) };
}
