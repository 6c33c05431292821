import { Command } from "commander";
import { catchUp } from "../../app/catch-up.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { subjectProblem } from "../../schemas/text.ts";
import { type Counts, readCounts } from "../../serving/counts/counts.ts";
import { withInstallation } from "../action.ts";
import { textWithout } from "../option-parsers.ts";
import { table } from "../output.ts";

function addSubject(text: string, subjects: string[] = []): string[] {
  subjects.push(textWithout(subjectProblem)(text));
  return subjects;
}

export const countCommand = new Command("count")
  .description("show current counts")
  .argument("<subjects...>", "such as link:aB3xK9q or post:42", addSubject)
  .action((subjects: string[], _options, command: Command) =>
    withInstallation(command, async (installation) => {
      const { rows, directory, calendar, now, partitions } = installation;
      await catchUp(installation, [...new Set(subjects.map((subject) => partitionOf(subject, partitions)))]);
      const items = await readCounts(rows, { subjects, metrics: directory.metrics, today: calendar.dayOf(now()) });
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
