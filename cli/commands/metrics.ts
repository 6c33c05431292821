import { Command, Option } from "commander";
import { claim } from "../../app/commands-log.ts";
import type { Installation } from "../../app/installation.ts";
import { readMetrics } from "../../core/commands/catalog.ts";
import { declarationProblem, declaredMetric, eventTypes, type Metric } from "../../core/counts/metrics.ts";
import { BadRequest } from "../../core/errors.ts";
import { storedName, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { METRIC_KINDS } from "../../schemas/command.ts";
import { type Result, table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

export const metricsCommand = new Command("metrics").description("list and declare what can be counted");

metricsCommand
  .command("list")
  .description("list the metrics and their event types")
  .addOption(workspaceOption())
  .action((_options, command: Command) =>
    inWorkspace(command, async ({ directory }, workspace) => describe(directory.metricsOf(workspace))),
  );

metricsCommand
  .command("declare <name>")
  .description(
    "declare a tally, which counts events, a sum, which adds their amounts, or a toggle, which counts actors",
  )
  .addOption(new Option("--kind <kind>").choices(METRIC_KINDS).makeOptionMandatory())
  .addOption(workspaceOption())
  .action((name: string, { kind }: Pick<Metric, "kind">, command: Command) =>
    inWorkspace(command, async (installation, workspace) =>
      describe([await declare(installation, workspace, declaredMetric(name, kind))]),
    ),
  );

/** Declaring a metric again, as the same kind, changes nothing. */
async function declare(installation: Installation, workspace: WorkspaceId, metric: Metric): Promise<Metric> {
  const isDeclared = (metrics: Metric[]): boolean =>
    metrics.some(({ name, kind }) => name === metric.name && kind === metric.kind);
  if (!declarationProblem(metric, installation.directory.metricsOf(workspace)))
    await claim(installation, "metric", storedName(workspace, metric.name), { kind: metric.kind });
  const metrics = await readMetrics(installation.history, workspace);
  if (isDeclared(metrics)) return metric;
  throw new BadRequest("invalid-metric", declarationProblem(metric, metrics) ?? "The metric was refused.");
}

function describe(metrics: Metric[]): Result {
  const items = metrics.map((metric) => ({
    name: metric.name,
    kind: metric.kind,
    types: [...eventTypes([metric]).keys()],
  }));
  const rows = items.map(({ name, kind, types }) => [name, kind, types.join(", ")]);
  return { json: { items }, text: table(["metric", "kind", "event types"], rows) };
}
