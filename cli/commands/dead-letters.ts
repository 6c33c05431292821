import { Command } from "commander";
import { BadRequest } from "../../core/errors.ts";
import { plural } from "../../schemas/text.ts";
import { wholeNumber } from "../option-parsers.ts";
import { table } from "../output.ts";
import { withAudits } from "../with-audits.ts";

export const deadLettersCommand = new Command("dead-letters").description(
  "records of the log that could not be counted",
);

deadLettersCommand
  .command("list", { isDefault: true })
  .description("list them, newest first")
  .option("--limit <number>", "how many", wholeNumber(1, 100_000), 100)
  .action(({ limit }: { limit: number }, command: Command) =>
    withAudits(command, async (audits) => {
      const items = await audits.deadLetters({ skipped: 0, limit });
      const rows = items.map(({ id, arrived, bytes, reason }) => [id, arrived, bytes, reason]);
      return { json: { items }, text: table(["id", "arrived", "bytes", "reason"], rows) };
    }),
  );

deadLettersCommand
  .command("retry [ids...]")
  .description("decode them again, all or the named ones, and count each that is now good")
  .action((ids: string[], _options, command: Command) =>
    withAudits(command, async (audits) => {
      const json = await audits.retryDeadLetters(ids);
      const rows = json.failures.map(({ id, reason }) => [id, reason]);
      const failures = rows.length > 0 ? `\n${table(["id", "reason"], rows)}` : "";
      const text = `${plural(json.retried, "record")} sent again, ${json.failed} failed${failures}`;
      return { json, text, needsAttention: json.failed > 0 };
    }),
  );

deadLettersCommand
  .command("dismiss [ids...]")
  .description("give up on the named ones, so that they no longer fail `status`; their bytes stay in the archive")
  .option("--all", "dismiss every one that waits")
  .action((ids: string[], { all = false }: { all?: boolean }, command: Command) => {
    if (all ? ids.length > 0 : ids.length === 0)
      throw new BadRequest("wrong-usage", "Give either the dead letters' ids or --all.");
    return withAudits(command, async (audits) => {
      const json = await audits.dismissDeadLetters(ids);
      return { json, text: `${plural(json.dismissed, "dead letter")} dismissed` };
    });
  });
