import { Command } from "commander";
import { nameProblem } from "../../schemas/text.ts";
import { withInstallation } from "../action.ts";
import { createApiKey } from "../commands-log.ts";
import { textWithout } from "../option-parsers.ts";

export const keysCommand = new Command("keys").description("manage API keys");

keysCommand
  .command("create")
  .description("make an API key and print it, once")
  .requiredOption("--name <name>", "who or what it is for", textWithout(nameProblem))
  .option("--admin", "mark it as an administrator's", false)
  .action(({ name, admin }: { name: string; admin: boolean }, command: Command) =>
    withInstallation(command, async (installation) => {
      const key = await createApiKey(installation, { name, admin });
      return { json: { key, name, admin }, text: key };
    }),
  );
