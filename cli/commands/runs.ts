import { Command } from "commander";
import type { Attempt, Run } from "../../core/audit/runs.ts";
import { wholeNumber } from "../option-parsers.ts";
import { differencesTable, table } from "../output.ts";
import { withAudits } from "../with-audits.ts";

export const runsCommand = new Command("runs")
  .description("list the reconciles, newest first, or show one with what it corrected")
  .argument("[run]", "a run's id")
  .option("--limit <number>", "how many to list", wholeNumber(1, 100_000), 20)
  .action((id: string | undefined, { limit }: { limit: number }, command: Command) =>
    withAudits(command, async (audits) => {
      if (id !== undefined) {
        const run = await audits.run(id);
        return { json: run, text: describe(run) };
      }
      const items = await audits.runs({ skipped: 0, limit });
      const rows = items.map((run) => [
        run.run,
        stateOf(run),
        run.planned && !run.finished ? `${run.partitions.length} of ${run.planned.length}` : run.partitions.length,
        run.events,
        run.durationMs,
        run.drift,
        run.deadLetters,
      ]);
      const failures = items.flatMap(({ run, finished, attempts }) => {
        const failed = finished ? undefined : attempts.findLast(({ error }) => error);
        return failed ? `${run}: ${describeAttempt(failed)}` : [];
      });
      return {
        json: { items },
        text: [table(["run", "state", "partitions", "events", "ms", "drift", "dead letters"], rows), ...failures].join(
          "\n",
        ),
      };
    }),
  );

const stateOf = ({ finished }: Pick<Run, "finished">): string =>
  finished === null ? "unknown" : finished ? "finished" : "unfinished";

function describeAttempt({ partition, drift, error }: Omit<Attempt, "corrections">): string {
  if (!error) return `An unfinished attempt at partition ${partition} found drift ${drift}.`;
  return `An attempt at partition ${partition} ${drift > 0 ? `found drift ${drift} and ` : ""}failed: ${error.message}`;
}

function describe({ planned, partitions, attempts }: Run): string {
  const rows = partitions.map(({ partition, full, from, to, events, durationMs, drift }) => [
    partition,
    full ? "full" : "",
    from.offset,
    to.offset,
    events,
    durationMs,
    drift,
  ]);
  const left = planned?.filter((each) => !partitions.some(({ partition }) => partition === each)) ?? [];
  return [
    table(["partition", "", "from", "to", "events", "ms", "drift"], rows),
    left.length > 0 && `Unfinished: it is still running, or has died. Partitions left: ${left.join(", ")}`,
    ...attempts.map(describeAttempt),
    differencesTable([...attempts, ...partitions].flatMap(({ corrections }) => corrections)),
  ]
    .filter(Boolean)
    .join("\n");
}
