import { type Duty, ROLES, type Role } from "./roles.ts";

/**
 * The duties of each process, of which there are at most `cores`. The first is the one that was started, and an edge if
 * there is any. No other work shares a process with an edge, so nothing else delays a visitor.
 */
export function divideWork(roles: Role[], cores: number, partitions: number): [Duty[], ...Duty[][]] {
  const all: Duty[] = [...new Set(roles.flatMap((role) => ROLES[role]))];
  if (cores === 1) return [all];
  const counts = all.includes("counts");
  // Counting a click costs about as much as redirecting it.
  const edges = !all.includes("edge") ? 0 : counts ? Math.floor(cores / 2) : cores - 1;
  const stages = all.filter((duty) => duty !== "edge");
  const isBatch = (duty: Duty): boolean => duty === "archiver" || duty === "batch";
  const isAnalytics = (duty: Duty): boolean => duty === "analytics";
  const live = stages.filter((duty) => !isBatch(duty) && !isAnalytics(duty));
  const [batch, analytics] = [stages.filter(isBatch), stages.filter(isAnalytics)];
  const divisions = [[live, batch, analytics], [live, [...batch, ...analytics]], [stages]];
  const groups = divisions
    .map((division) => division.filter(({ length }) => length > 0))
    .find(({ length }) => length <= cores - edges) as Duty[][];
  const moreCounting = counts ? Math.min(cores - edges - groups.length, partitions - 1) : 0;
  const each = (count: number, duty: Duty): Duty[][] => Array.from({ length: count }, () => [duty]);
  return [...each(edges, "edge"), ...groups, ...each(moreCounting, "counts")] as [Duty[], ...Duty[][]];
}
