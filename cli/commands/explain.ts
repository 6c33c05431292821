import { Command } from "commander";
import { Audits } from "../../app/batch/audits.ts";
import { FATES } from "../../core/audit/explanation.ts";
import { BadRequest } from "../../core/errors.ts";
import { parseTime } from "../../core/parse-time.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { plural, quoted, subjectProblem } from "../../schemas/text.ts";
import { textWithout } from "../option-parsers.ts";
import { shown, table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

type Explanation = Awaited<ReturnType<Audits["explain"]>>;

const FILES_SHOWN = 10;

export const explainCommand = new Command("explain")
  .description("show how each total of a subject comes from its raw events")
  .argument("<subject>", "such as link:aB3xK9q", textWithout(subjectProblem))
  .option("--as-of <time>", "count only what had reached the log by then")
  .addOption(workspaceOption())
  .action((subject: string, { asOf }: { asOf?: string }, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const time = asOf === undefined ? undefined : parseTime(asOf, installation.calendar.timeZone);
      if (asOf !== undefined && time === undefined) {
        throw new BadRequest("wrong-usage", `--as-of must be a time like 2026-03-01T12:00:00Z, not ${quoted(asOf)}.`);
      }
      const json = await new Audits(installation).explain(storedName(workspace, subject), time);
      return {
        json,
        text: [sums(json), ...bots(json), sources(json), ...verdict(json)].join("\n\n"),
        needsAttention: !json.matches,
      };
    }),
  );

function sums({ subject, metrics, asOf }: Explanation): string {
  const rows = Object.entries(metrics)
    .filter(([, { received, opening, served }]) => received || opening || served)
    .map(([name, sum]) => [
      name,
      sum.received,
      ...FATES.map((fate) => sum[fate]),
      sum.opening,
      sum.total,
      sum.served ?? "",
      sum.live,
    ]);
  const header = ["metric", "received", ...FATES.map((fate) => `- ${fate}`), "+ opening", "= total", "served", "live"];
  return rows.length > 0 ? table(header, rows) : `${shown(subject)} has no events${asOf ? ` as of ${asOf}` : ""}.`;
}

function bots({ bots }: Explanation): string[] {
  const rows = bots.map(({ name, metric, events }) => [name ?? "(no name)", metric, events]);
  return rows.length > 0 ? [table(["bot", "metric", "events"], rows)] : [];
}

function sources({ partition, upTo, reconciledUpTo, files, fileCount, unarchived }: Explanation): string {
  const listed = [...files.slice(-FILES_SHOWN), ...(unarchived ? [{ name: "(only in the log)", ...unarchived }] : [])];
  const rows = listed.map(({ name, events, firstOffset, lastOffset }) => [name, events, firstOffset, lastOffset]);
  return [
    `Partition ${partition} up to offset ${upTo.offset}, reconciled up to ${reconciledUpTo.offset}.`,
    ...(fileCount > FILES_SHOWN ? [`The newest of ${plural(fileCount, "file")}:`] : []),
    ...(rows.length > 0 ? [table(["file", "events", "first offset", "last offset"], rows)] : []),
  ].join("\n");
}

function verdict({ retractions, partial, reasons, matches }: Explanation): string[] {
  const lines = [
    retractions.length > 0 && `Retractions: ${retractions.map(shown).join(", ")}`,
    partial && `The served totals are partial: ${reasons.join(", ")}.`,
    !matches && "The served totals differ. Run `tallyhouse reconcile`, and if they still do, `reconcile --full`.",
  ].filter(Boolean);
  return lines.length > 0 ? [lines.join("\n")] : [];
}
