import { Command } from "commander";
import { withInstallation } from "../action.ts";
import { verify } from "../batch-runs.ts";
import { differencesTable, plural } from "../output.ts";

export const verifyCommand = new Command("verify")
  .description("compare every served count with the archive, and change none")
  .action((_options, command: Command) =>
    withInstallation(command, async (installation) => {
      const result = await verify(installation);
      const needsAttention = result.differences > 0;
      const advice = needsAttention ? "\nRun `tallyhouse reconcile --full` to repair them." : "";
      const summary = `${plural(result.events, "event")} read, ${plural(result.differences, "difference")}`;
      return { json: result, text: summary + differencesTable(result.examples) + advice, needsAttention };
    }),
  );
