import type { Command } from "commander";
import { catchUpCommands } from "../../app/commands-log.ts";
import type { Foundation } from "../../app/installation.ts";
import { restoreTrimmedCommands } from "../../batch/archive/archived-commands.ts";
import { Directory } from "../../core/access/directory.ts";
import { readEntity } from "../../core/commands/catalog.ts";
import type { Rejection } from "../../producers/events/parse-event.ts";
import type { EventReaderPorts } from "../../producers/files/event-reader.ts";
import type { FilePass } from "../../producers/files/read-file.ts";
import { INSTALLATION_KEY } from "../../schemas/command.ts";
import { type Result, shown, table } from "../output.ts";
import { workspaceFor } from "../workspace-option.ts";

const ROWS_SHOWN = 20;

type Understood = Record<string, unknown>;

export interface Preview {
  file: string;
  format: string | null;
  note?: string | undefined;
  rows: ({ line: number; outcome: string; message?: string | undefined } & Understood)[];
}

/** What reading needs, without creating the installation, which would fix its time zone. */
export async function previewPorts(
  foundation: Foundation,
  command: Command,
): Promise<EventReaderPorts & { directory: Directory }> {
  const { history, settings, now } = foundation;
  await restoreTrimmedCommands(foundation);
  await catchUpCommands(foundation);
  const fixed = await readEntity(history, "installation", INSTALLATION_KEY);
  const directory = new Directory(history);
  if (fixed) await directory.refresh();
  const workspace = await workspaceFor(command, directory);
  return {
    directory,
    workspace,
    types: directory.typesOf(workspace),
    timeZone: fixed?.body.timeZone ?? settings.timeZone ?? "UTC",
    now,
  };
}

/** `understand` gives the fields of a good row, or the reason to skip it. */
export async function firstRows<Reading extends { kind: string }>(
  pass: FilePass<Reading>,
  bytes: AsyncIterable<Buffer>,
  understand: (reading: Exclude<Reading, Rejection>) => Understood | string,
): Promise<Preview["rows"]> {
  const rows: Preview["rows"] = [];
  for await (const { row, reading } of pass.readings(bytes)) {
    const line = row.number;
    if (reading.kind === "rejected") {
      rows.push({ line, outcome: "rejected", message: (reading as Rejection).message });
    } else {
      const understood = understand(reading as Exclude<Reading, Rejection>);
      rows.push(
        typeof understood === "string"
          ? { line, outcome: "skipped", message: understood }
          : { line, outcome: "accepted", ...understood },
      );
    }
    if (rows.length === ROWS_SHOWN) break;
  }
  return rows;
}

/** Columns that no row has a value for are left out of the text. */
export function previewResult(files: Preview[]): Result {
  const textOf = ({ file, format, rows, note }: Preview): string => {
    const names = new Set([...rows.flatMap((row) => Object.keys(row)).filter((name) => name !== "message"), "message"]);
    const columns = [...names].filter((name) => rows.some((row) => (row[name] ?? "") !== ""));
    const lines = table(
      columns,
      rows.map((row) => columns.map((name) => row[name] ?? "")),
    );
    return `${shown(file)}: ${format ?? "no known format"}${note ? `; ${note}` : ""}\n${lines}`;
  };
  return {
    json: { files },
    text: files.map(textOf).join("\n\n"),
    needsAttention: files.some(({ rows }) => rows.some(({ outcome }) => outcome === "rejected")),
  };
}
