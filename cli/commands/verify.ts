import { Command } from "commander";
import { verify } from "../../app/batch/batch-runs.ts";
import { plural } from "../../schemas/text.ts";
import { withInstallation } from "../action.ts";
import { differencesTable } from "../output.ts";

export const verifyCommand = new Command("verify")
  .description("compare every served count, top list, link and key with the archive, and change none")
  .action((_options, command: Command) =>
    withInstallation(command, async (installation) => {
      const result = await verify(installation);
      const { differences, misplaced } = result;
      const needsAttention = differences + misplaced > 0;
      const repair = differences > 0 ? "\nRun `tallyhouse reconcile --full` to repair them." : "";
      const retry = `\n${plural(misplaced, "event")} went to the wrong partition. Run \`tallyhouse dead-letters retry\`.`;
      const advice = repair + (misplaced > 0 ? retry : "");
      const summary = `${plural(result.events, "event")} read, ${plural(result.differences, "difference")}`;
      return { json: result, text: summary + differencesTable(result.examples) + advice, needsAttention };
    }),
  );
