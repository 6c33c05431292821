import type { Installation } from "../app/installation.ts";
import type { Metric } from "../core/counts/metrics.ts";
import { BadRequest } from "../core/errors.ts";
import type { WorkspaceId } from "../schemas/access/workspace-names.ts";
import { quoted } from "../schemas/text.ts";

export function requireMetric({ directory }: Installation, workspace: WorkspaceId, name: string): Metric {
  const metric = directory.metricsOf(workspace).find((each) => each.name === name);
  if (metric) return metric;
  throw new BadRequest("unknown-metric", `There is no metric ${quoted(name)}. See \`tallyhouse metrics list\`.`);
}
