import { createReadStream } from "node:fs";
import { appendFile, lstat, rename, rm, writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { type Command, Option } from "commander";
import { catchUp } from "../../app/catch-up.ts";
import type { Installation } from "../../app/installation.ts";
import type { Session } from "../../batch/sql/engine.ts";
import { ndjsonToParquet } from "../../batch/sql/row-files.ts";
import { csvLines } from "../../core/csv.ts";
import { BadRequest, messageOf } from "../../core/errors.ts";
import { MAX_LAG_MS } from "../../core/limits.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { plural } from "../../schemas/text.ts";
import { type CountsOf, uncachedCounts } from "../../serving/links/transfer/export-rows.ts";
import { wantsJson } from "../action.ts";
import { EXIT, print, shown } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

const FORMATS = ["csv", "ndjson", "parquet"] as const;
type Format = (typeof FORMATS)[number] | "json";
const BY_EXTENSION: Record<string, Format> = {
  ".ndjson": "ndjson",
  ".jsonl": "ndjson",
  ".json": "json",
  ".parquet": "parquet",
};

type Row = Record<string, unknown>;

type Source = Installation & { workspace: WorkspaceId };

export interface Export {
  columns: Record<string, string>;
  pages(installation: Source, session: Session, countsOf: CountsOf): AsyncIterable<Row[]>;
}

export interface ExportFlags {
  format?: Format;
  output?: string;
}

export function withExportOptions(command: Command): Command {
  return command
    .addOption(workspaceOption())
    .option("-o, --output <file>", "default: standard output")
    .addOption(new Option("--format <format>", "default: by the file's extension, or else csv").choices(FORMATS));
}

export function runExport(command: Command, { format: given, output }: ExportFlags, what: Export): Promise<void> {
  const isJson = output === undefined && wantsJson(command);
  if (isJson && given) throw new BadRequest("wrong-usage", "With --json, --format needs --output.");
  if (!given && /\.(xlsx?|ods)$/i.test(output ?? "")) {
    throw new BadRequest("wrong-usage", "Workbooks cannot be written. Name a .csv file, which spreadsheets open.");
  }
  const format = isJson ? "json" : (given ?? BY_EXTENSION[extname(output ?? "").toLowerCase()] ?? "csv");
  if (format === "parquet" && output === undefined && process.stdout.isTTY) {
    throw new BadRequest("wrong-usage", "Parquet is not text. Give --output.");
  }
  return inWorkspace(command, (installation, workspace) =>
    installation.engine.session(async (session) => {
      const { file, rows, partial } = await stageExport({ ...installation, workspace }, session, what, format);
      if (output !== undefined) {
        await save(file, output);
        const text = `${plural(rows, "row")} written to ${shown(output)}`;
        return { json: { rows, file: output, format, partial }, text, needsAttention: partial };
      }
      for await (const chunk of createReadStream(file)) await print(chunk);
      if (partial) process.exitCode = EXIT.attention;
      return undefined;
    }),
  );
}

/** Into a scratch file, so that an export that fails late has written nothing. */
export async function stageExport(installation: Source, session: Session, { columns, pages }: Export, format: Format) {
  await catchUp(installation);
  const { directory, calendar, now } = installation;
  const read = uncachedCounts(installation, directory.metricsOf(installation.workspace), calendar.dayOf(now()));
  let caughtUpAt = now();
  // A long export would otherwise turn partial where no server is counting.
  const countsOf: CountsOf = async (subjects) => {
    if (Math.abs(now() - caughtUpAt) > MAX_LAG_MS / 3) {
      await catchUp(installation);
      caughtUpAt = now();
    }
    return read(subjects);
  };
  const names = Object.keys(columns);
  const staged = { file: join(session.folder, "rows"), rows: 0, partial: false };
  await writeFile(staged.file, format === "csv" ? csvLines([names]) : format === "json" ? '{"items":[' : "");
  for await (const page of pages(installation, session, countsOf)) {
    if (page.length === 0) continue;
    await appendFile(staged.file, textOf(page, names, format, staged.rows === 0));
    staged.rows += page.length;
    staged.partial ||= page.some(({ partial }) => partial);
  }
  if (format === "json") await appendFile(staged.file, "]}\n");
  if (format !== "parquet") return staged;
  const file = join(session.folder, "rows.parquet");
  await ndjsonToParquet(session, staged.file, file, columns);
  return { ...staged, file };
}

function textOf(page: Row[], names: string[], format: Format, isFirst: boolean): string {
  if (format === "csv") return csvLines(page.map((row) => names.map((name) => row[name])));
  const objects = page.map((row) => JSON.stringify(row));
  return format === "json" ? `${isFirst ? "" : ","}${objects.join(",")}` : `${objects.join("\n")}\n`;
}

/** A file is replaced in one step, so that a full disk leaves the last export whole. A pipe or a device is only written to. */
async function save(staged: string, output: string): Promise<void> {
  const isReplaceable = (await lstat(output).catch(() => undefined))?.isFile() ?? true;
  const target = isReplaceable ? `${output}.${process.pid}.part` : output;
  try {
    await writeFile(target, createReadStream(staged));
    if (isReplaceable) await rename(target, output);
  } catch (error) {
    if (isReplaceable) await rm(target, { force: true }).catch(() => {});
    throw new BadRequest("unwritable-file", `Cannot write ${output}: ${messageOf(error)}`);
  }
}
