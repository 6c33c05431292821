import { Command, Option } from "commander";
import { catchUp } from "../../app/catch-up.ts";
import { BadRequest } from "../../core/errors.ts";
import { DEFAULT_TOP_ITEMS, MAX_PAGE_ITEMS } from "../../core/limits.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { kindProblem, quoted } from "../../schemas/text.ts";
import { readTop, type TopQuery, WINDOWS } from "../../serving/counts/top.ts";
import { textWithout, wholeNumber } from "../option-parsers.ts";
import { table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

export const topCommand = new Command("top")
  .description("show the leading subjects of a kind")
  .option("--kind <kind>", "what comes before the colon", textWithout(kindProblem), "link")
  .option("--metric <name>", "what to rank by", "click")
  .addOption(new Option("--window <window>", "week is today and the six days before").choices(WINDOWS).default("today"))
  .option("--limit <number>", "how many", wholeNumber(1, MAX_PAGE_ITEMS), DEFAULT_TOP_ITEMS)
  .addOption(workspaceOption())
  .action((query: TopQuery, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      if (!installation.directory.metricsOf(workspace).some(({ name }) => name === query.metric)) {
        throw new BadRequest(
          "unknown-metric",
          `There is no metric ${quoted(query.metric)}. See \`tallyhouse metrics list\`.`,
        );
      }
      await catchUp(installation);
      const top = await readTop(installation, { ...query, kind: storedName(workspace, query.kind) });
      const rows = top.items.map(({ subject, count }) => [subject, count]);
      const note = top.partial ? `\npartial: ${top.reasons.join(", ")}` : "";
      return { json: top, text: table(["subject", query.metric], rows) + note };
    }),
  );
