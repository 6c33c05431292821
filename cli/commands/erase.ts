import { Command } from "commander";
import type { Receipt } from "../../core/audit/corrections.ts";
import { nameProblem } from "../../schemas/text.ts";
import { textWithout } from "../option-parsers.ts";
import { describeRemoval, describeUnreached, trimLogOption } from "../receipts.ts";
import { withAudits } from "../with-audits.ts";
import { workspaceOption } from "../workspace-option.ts";

const LABELS: Record<keyof Receipt["removed"], string> = {
  words: "likes, follows and other toggles withdrawn",
  posts: "records of their posts removed",
  aboutThem: "events about them removed",
  anonymised: "clicks and views kept without their id",
  audiences: "audiences that no longer name them",
  deadLetters: "dead letters removed",
  notes: "other records that no longer name them",
};

const NOT_FOUND = "No record has this id, so nothing was erased. Give it as the actor of events: u7, and not user:u7.";

export const eraseCommand = new Command("erase")
  .description("remove a person from every store; run it again if it was interrupted")
  .argument("<actor>", "their id, as events have it", textWithout(nameProblem))
  .addOption(trimLogOption())
  .addOption(workspaceOption())
  .action((actor: string, { trimLog = false }: { trimLog?: boolean }, command: Command) =>
    withAudits(command, async (audits, workspace) => {
      const json = await audits.erase(workspace, actor, trimLog);
      const isEmpty = json.rejectedRows === 0 && Object.values(json.removed).every((count) => count === 0);
      const text = [isEmpty ? NOT_FOUND : describe(json), describeUnreached(json)].join("\n\n");
      return { json, text, needsAttention: json.unreached.some(({ failed }) => failed) };
    }),
  );

function describe(receipt: Receipt): string {
  const rows = Object.entries(receipt.removed).map(([change, count]) => [count, LABELS[change as keyof typeof LABELS]]);
  return describeRemoval(`Erasure ${receipt.id}`, rows, receipt);
}
