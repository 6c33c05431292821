import { Command } from "commander";
import { sortedValues } from "../../batch/sql/row-files.ts";
import { storedName, workspaceOf } from "../../schemas/access/workspace-names.ts";
import { kindProblem } from "../../schemas/text.ts";
import { COUNT_COLUMNS, countedSubjects, countRows } from "../../serving/links/transfer/export-rows.ts";
import { type Export, type ExportFlags, runExport, withExportOptions } from "../files/export.ts";
import { textWithout } from "../option-parsers.ts";

export const countsCommand = new Command("counts").description("work with all counts at once");

withExportOptions(countsCommand.command("export"))
  .description("write every subject's totals, in the order of the subjects")
  .option("--kind <kind>", "only subjects of this kind, such as link", textWithout(kindProblem))
  .action((flags: ExportFlags & { kind?: string }, command: Command) =>
    runExport(command, flags, countsExport(flags.kind)),
  );

export function countsExport(kind?: string): Export {
  return {
    columns: COUNT_COLUMNS,
    async *pages(installation, session, countsOf) {
      const start = storedName(installation.workspace, kind ? `${kind}:` : "");
      const isWanted = (subject: string) =>
        workspaceOf(subject) === installation.workspace && subject.startsWith(start);
      async function* subjects(): AsyncIterable<[string, string][]> {
        for await (const page of countedSubjects(installation)) {
          yield page.filter(isWanted).map((subject) => [subject, subject]);
        }
      }
      for await (const page of sortedValues(session, subjects())) yield (await countsOf(page)).flatMap(countRows);
    },
  };
}
