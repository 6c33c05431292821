import { Command } from "commander";
import type { Receipt } from "../../core/audit/corrections.ts";
import { nameProblem, plural } from "../../schemas/text.ts";
import { textWithout } from "../option-parsers.ts";
import { shown, table } from "../output.ts";
import { withAudits } from "../with-audits.ts";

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
  .option("--trim-log", "delete all reconciled records from Kafka now, and not after the days for which it keeps them")
  .action((actor: string, { trimLog = false }: { trimLog?: boolean }, command: Command) =>
    withAudits(command, async (audits) => {
      const json = await audits.erase(actor, trimLog);
      const isEmpty = json.rejectedRows === 0 && Object.values(json.removed).every((count) => count === 0);
      const text = [isEmpty ? NOT_FOUND : describe(json), describeUnreached(json)].join("\n\n");
      return { json, text, needsAttention: json.unreached.some(({ failed }) => failed) };
    }),
  );

function describe({ id, removed, files, historyRows, rejectedRows, lastCopies }: Receipt): string {
  const rows = Object.entries(removed).map(([change, count]) => [count, LABELS[change as keyof typeof LABELS]]);
  const log = lastCopies.kafkaFilesBy
    ? `Kafka serves the old records until its first trim after ${lastCopies.logTrimmedAfter}.`
    : "The log is trimmed.";
  const summary = `Erasure ${id} rewrote ${plural(files, "file")} and deleted ${plural(historyRows, "row")} of history.`;
  return [summary, table(["records", ""], [...rows, [rejectedRows, "rejected rows blanked"]]), log].join("\n");
}

function describeUnreached({ unreached }: Receipt): string {
  return ["Not reached:", ...unreached.map(({ place, remedy }) => `- ${shown(place)}\n  ${shown(remedy)}`)].join("\n");
}
