import { typeOf } from "../../schemas/activity.ts";
import { metricProblem } from "../../schemas/text.ts";
import { MAX_DECLARED_METRICS } from "../limits.ts";

export type Metric =
  { name: string; kind: "tally" | "sum" } | { name: string; kind: "toggle"; memberField: "actor" | "commentId" };

export const BUILT_IN_METRICS: Metric[] = [
  { name: "click", kind: "tally" },
  { name: "view", kind: "tally" },
  { name: "like", kind: "toggle", memberField: "actor" },
  { name: "repost", kind: "toggle", memberField: "actor" },
  { name: "comment", kind: "toggle", memberField: "commentId" },
  { name: "follow", kind: "toggle", memberField: "actor" },
];

/** The types of records that are not events of a metric, and a name whose plural is a route of its own. */
const RESERVED_TYPES = ["balance", "cut", "malformed", "post", "unpost", "void", "unvoid", "reset", "erase", "event"];

export interface EventType {
  kind: "tally" | "sum" | "on" | "off";
  metric: Metric;
}

export function declaredMetric(name: string, kind: Metric["kind"]): Metric {
  return kind === "toggle" ? { name, kind, memberField: "actor" } : { name, kind };
}

/** Whether a toggle's members are people. */
export function hasActors(metric: string): boolean {
  const builtIn = BUILT_IN_METRICS.find(({ name }) => name === metric);
  return builtIn === undefined || (builtIn.kind === "toggle" && builtIn.memberField === "actor");
}

/** What each `type` that a user may write means. */
export function eventTypes(metrics: Metric[]): Map<string, EventType> {
  const types = new Map<string, EventType>();
  for (const metric of metrics) {
    for (const kind of metric.kind === "toggle" ? (["on", "off"] as const) : [metric.kind]) {
      types.set(typeOf({ kind, metric: metric.name }), { kind, metric });
    }
  }
  return types;
}

export function declarationProblem(metric: Metric, existing: Metric[]): string | undefined {
  const problem = metricProblem(metric.name);
  if (problem) return `A metric's name ${problem}.`;
  if (existing.length >= BUILT_IN_METRICS.length + MAX_DECLARED_METRICS) {
    return `A workspace declares at most ${MAX_DECLARED_METRICS} metrics.`;
  }
  const taken = eventTypes(existing);
  const clash = [...eventTypes([metric]).keys()].find((type) => taken.has(type) || RESERVED_TYPES.includes(type));
  return clash === undefined ? undefined : `The event type "${clash}" is taken.`;
}

/** Only a partial count can be below zero: an "off" whose "on" is in a history that is out of reach. */
export const servedTotal = ({ kind }: Metric, total = 0): number => (kind === "sum" ? total : Math.max(0, total));
