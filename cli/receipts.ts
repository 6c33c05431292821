import { Option } from "commander";
import type { Receipt } from "../core/audit/corrections.ts";
import { plural } from "../schemas/text.ts";
import { shown, table } from "./output.ts";

/** What `erase` and `workspaces delete` share. */

type Shared = Omit<Receipt, "id" | "removed">;

export const trimLogOption = (): Option =>
  new Option(
    "--trim-log",
    "delete all reconciled records from Kafka now, and not after the days for which it keeps them",
  );

export function describeRemoval(
  what: string,
  rows: unknown[][],
  { files, historyRows, rejectedRows, lastCopies }: Shared,
) {
  const log = lastCopies.kafkaFilesBy
    ? `Kafka serves the old records until its first trim after ${lastCopies.logTrimmedAfter}.`
    : "The log is trimmed.";
  const summary = `${what} rewrote ${plural(files, "file")} and deleted ${plural(historyRows, "row")} of history.`;
  return [summary, table(["records", ""], [...rows, [rejectedRows, "rejected rows blanked"]]), log].join("\n");
}

export function describeUnreached({ unreached }: Shared): string {
  return ["Not reached:", ...unreached.map(({ place, remedy }) => `- ${shown(place)}\n  ${shown(remedy)}`)].join("\n");
}
