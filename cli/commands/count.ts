import { Command } from "commander";
import { catchUp } from "../../app/catch-up.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { subjectProblem } from "../../schemas/text.ts";
import { type Counts, readCounts } from "../../serving/counts/counts.ts";
import { textWithout } from "../option-parsers.ts";
import { table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

function addSubject(text: string, subjects: string[] = []): string[] {
  subjects.push(textWithout(subjectProblem)(text));
  return subjects;
}

export const countCommand = new Command("count")
  .description("show current counts")
  .argument("<subjects...>", "such as link:aB3xK9q or post:42", addSubject)
  .addOption(workspaceOption())
  .action((names: string[], _options, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const subjects = names.map((name) => storedName(workspace, name));
      const { rows, directory, calendar, now, partitions } = installation;
      await catchUp(installation, [...new Set(subjects.map((subject) => partitionOf(subject, partitions)))]);
      const items = await readCounts(rows, {
        subjects,
        metrics: directory.metricsOf(workspace),
        today: calendar.dayOf(now()),
      });
      return {
        json: { items },
        text: table(["subject", "metric", "total", "today", "bots", ""], items.flatMap(linesOf)),
      };
    }),
  );

/** A line for each metric that has something to show, and at least one. */
function linesOf({ subject, counts, partial, reasons }: Counts): unknown[][] {
  const note = partial ? `partial: ${reasons.join(", ")}` : "";
  const lines = Object.entries(counts)
    .filter(([, { total, today, bots }]) => total || today || bots)
    .map(([metric, { total, today, bots }]) => [subject, metric, total, today, bots ?? "", note]);
  return lines.length > 0 ? lines : [[subject, "(all)", 0, 0, 0, note]];
}
