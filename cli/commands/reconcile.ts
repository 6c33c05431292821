import { Command } from "commander";
import { reconcile } from "../../app/batch/batch-runs.ts";
import { plural } from "../../schemas/text.ts";
import { withInstallation } from "../action.ts";
import { differencesTable } from "../output.ts";

export const reconcileCommand = new Command("reconcile")
  .description("archive the log, recompute its counts, and publish them to history")
  .option("--full", "recompute everything from the archive, not only what is new", false)
  .action(({ full }: { full: boolean }, command: Command) =>
    withInstallation(command, async (installation) => {
      const result = await reconcile(installation, { full });
      const summary = `Run ${result.run}: ${plural(result.events, "event")} read, ${plural(result.drift, "value")} corrected`;
      const letters = `\n${plural(result.deadLetters, "new dead letter")}: see \`tallyhouse dead-letters list\`.`;
      const text = summary + differencesTable(result.corrections) + (result.deadLetters > 0 ? letters : "");
      return { json: result, text, needsAttention: result.drift > 0 };
    }),
  );
