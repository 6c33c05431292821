import { Command, Option } from "commander";
import { claim } from "../../app/commands-log.ts";
import type { Installation } from "../../app/installation.ts";
import { readMetrics } from "../../core/commands/catalog.ts";
import { declarationProblem, declaredMetric, eventTypes, type Metric } from "../../core/counts/metrics.ts";
import { BadRequest } from "../../core/errors.ts";
import { withInstallation } from "../action.ts";
import { type Result, table } from "../output.ts";

export const metricsCommand = new Command("metrics").description("list and declare what can be counted");

metricsCommand
  .command("list")
  .description("list the metrics and their event types")
  .action((_options, command: Command) =>
    withInstallation(command, async ({ directory }) => describe(directory.metrics)),
  );

metricsCommand
  .command("declare <name>")
  .description("declare a tally, which counts events, or a toggle, which counts actors")
  .addOption(new Option("--kind <kind>").choices(["tally", "toggle"]).makeOptionMandatory())
  .action((name: string, { kind }: Pick<Metric, "kind">, command: Command) =>
    withInstallation(command, async (installation) =>
      describe([await declare(installation, declaredMetric(name, kind))]),
    ),
  );

/** Declaring a metric again, as the same kind, changes nothing. */
async function declare(installation: Installation, metric: Metric): Promise<Metric> {
  const isDeclared = (metrics: Metric[]): boolean =>
    metrics.some(({ name, kind }) => name === metric.name && kind === metric.kind);
  if (!declarationProblem(metric, installation.directory.metrics))
    await claim(installation, "metric", metric.name, { kind: metric.kind });
  const metrics = await readMetrics(installation.history);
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
