import { createReadStream } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { Command, Option } from "commander";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { type ArchiveQuery, queryArchive } from "../../batch/sql/query-archive.ts";
import { DEFAULT_QUERY_SECONDS, MAX_QUERY_SECONDS } from "../../core/limits.ts";
import { plural } from "../../schemas/text.ts";
import { wantsJson } from "../action.ts";
import { wholeNumber } from "../option-parsers.ts";
import { print, table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

/** A table must be whole before its columns can be laid out. JSON has no limit. */
const MAX_TABLE_ROWS = 10_000;

interface Flags {
  timeout: number;
  workspace?: string;
  allWorkspaces?: true;
}

type Printer = Pick<ArchiveQuery, "onColumns" | "onRows"> & { end(): Promise<void> };

export const sqlCommand = new Command("sql")
  .description("run one SELECT over the views events, counted and dead_letters")
  .argument("<query>")
  .option(
    "--timeout <seconds>",
    "stop the query after this long",
    wholeNumber(1, MAX_QUERY_SECONDS),
    DEFAULT_QUERY_SECONDS,
  )
  .addOption(workspaceOption("the one workspace that the query can see, whatever it says"))
  .addOption(
    new Option("--all-workspaces", "show every workspace's records, and not only those of default").conflicts(
      "workspace",
    ),
  )
  .action((sql: string, { timeout, workspace: named, allWorkspaces }: Flags, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      await installation.shipper.drain();
      await archiveAll(installation);
      const { engine, calendar } = installation;
      await engine.session(async ({ folder }) => {
        const printer = wantsJson(command) ? jsonPrinter(join(folder, "result.json")) : tablePrinter();
        await queryArchive(installation, {
          sql,
          reach: allWorkspaces ? undefined : { workspace, isConfined: named !== undefined },
          timeZone: calendar.timeZone,
          timeoutMs: timeout * 1000,
          ...printer,
        });
        await printer.end();
      });
      return undefined;
    }),
  );

/** Rows wait in a file, so that a query that fails late has printed nothing. */
function jsonPrinter(file: string): Printer {
  let columns: string[] = [];
  let hasRows = false;
  return {
    onColumns(names) {
      columns = names;
    },
    async onRows(rows) {
      const objects = rows.map((row) =>
        JSON.stringify(Object.fromEntries(columns.map((name, index) => [name, row[index]]))),
      );
      await appendFile(file, `${hasRows ? "," : "["}${objects.join(",")}`);
      hasRows = true;
    },
    async end() {
      await appendFile(file, hasRows ? "]\n" : "[]\n");
      for await (const text of createReadStream(file, "utf8")) await print(text);
    },
  };
}

function tablePrinter(): Printer {
  let columns: string[] = [];
  const kept: unknown[][] = [];
  let count = 0;
  return {
    onColumns(names) {
      columns = names;
    },
    onRows(rows) {
      kept.push(...rows.slice(0, MAX_TABLE_ROWS - kept.length));
      count += rows.length;
    },
    end() {
      const rest =
        count > kept.length ? `… and ${plural(count - kept.length, "more row")}; --json gives them all\n` : "";
      return print(`${table(columns, kept)}\n${rest}`);
    },
  };
}
