import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { catchUp, catchUpFeeds } from "../../app/catch-up.ts";
import { follow } from "../../app/files/follow.ts";
import { ingestPortsOf } from "../../app/files/ingest-ports.ts";
import { type Foundation, install } from "../../app/installation.ts";
import { readOriginRules } from "../../app/settings/edge-settings.ts";
import { Variables } from "../../app/settings/variables.ts";
import { isoTime } from "../../core/calendar.ts";
import { BadRequest, unlessOutage } from "../../core/errors.ts";
import type { Rejection } from "../../producers/events/parse-event.ts";
import { EventReader, FORMATS, type Reading, type ReadingOptions } from "../../producers/files/event-reader.ts";
import { type IngestOptions, ingest, noCounts } from "../../producers/files/ingest.ts";
import { parseFieldNames } from "../../producers/files/logs/field-layout.ts";
import { parseLineLayout } from "../../producers/files/logs/line-layout.ts";
import { DEFAULT_PATH_RULE, type PathRule, parsePathRule } from "../../producers/files/path-rules.ts";
import { FilePass, type FileSource } from "../../producers/files/read-file.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { typeOf } from "../../schemas/activity.ts";
import { plural } from "../../schemas/text.ts";
import { withFoundation } from "../action.ts";
import { checkInput, dateOrderOption, encodingOption, type Input, STDIN, withInput } from "../files/input.ts";
import { firstRows, type Preview, previewPorts, previewResult } from "../files/preview.ts";
import { Rejects, rejectsOption } from "../files/rejects.ts";
import { wholeNumber } from "../option-parsers.ts";
import type { Result } from "../output.ts";
import { workspaceFor, workspaceOption } from "../workspace-option.ts";

type FileOptions = ReadingOptions & Pick<FileSource, "encoding">;

interface Flags extends Pick<FileOptions, "format" | "layout" | "fields" | "dateOrder" | "encoding"> {
  path?: PathRule[];
  follow?: true;
  dryRun?: true;
  asNew?: true;
  fromLine?: number;
  rejects?: string;
}

function valid<T extends object>(parsed: T | string): T {
  if (typeof parsed === "string") throw new InvalidArgumentError(`It ${parsed}.`);
  return parsed;
}

export const ingestCommand = new Command("ingest")
  .description("append the events of JSON, CSV or access log files, plain or gzip, and wait until they are counted")
  .argument("<files...>", "- is standard input")
  .addOption(new Option("--format <format>", "how to read the files (default: by their content)").choices(FORMATS))
  .option(
    "--path <rule>",
    `which requests count for what; may be repeated (default: ${DEFAULT_PATH_RULE})`,
    (text, rules: PathRule[] = []) => [...rules, valid(parsePathRule(text))],
  )
  .addOption(
    new Option("--layout <text>", "a log's lines, as nginx's log_format or Apache's LogFormat")
      .argParser((text) => valid(parseLineLayout(text)))
      .conflicts(["format", "fields"]),
  )
  .addOption(
    new Option("--fields <names>", "a JSON log's fields, as in time=ts,method=verb,path=uri,status=code")
      .argParser((text) => valid(parseFieldNames(text)))
      .conflicts("format"),
  )
  .addOption(workspaceOption())
  .addOption(encodingOption())
  .addOption(dateOrderOption())
  .addOption(rejectsOption())
  .addOption(new Option("--follow", "go on as the files grow and are rotated, until stopped").conflicts("dryRun"))
  .addOption(
    new Option("--as-new", "the files are others than those that they resemble, so all their rows count").conflicts([
      "follow",
      "dryRun",
    ]),
  )
  .addOption(
    new Option("--from-line <number>", "the events above this line are counted already")
      .argParser(wholeNumber(1, Number.MAX_SAFE_INTEGER))
      .conflicts(["asNew", "follow", "dryRun"]),
  )
  .option("--dry-run", "show how the first rows are understood, and append nothing")
  .action(async (files: string[], flags: Flags, command: Command) => {
    // All are checked first, so that a mistyped last name does not fail a long run at its end.
    const inputs = await Promise.all(files.map(checkInput));
    const unfit = flags.follow && inputs.find(({ file, isFile }) => !isFile || file.endsWith(".gz"));
    if (unfit) throw new BadRequest("wrong-usage", `--follow needs plain files, which ${unfit.file} is not.`);
    if (flags.fromLine && files.length > 1) throw new BadRequest("wrong-usage", "--from-line is for one file.");
    const pipe = flags.asNew && inputs.find(({ file, isFile }) => !isFile && file !== STDIN);
    if (pipe) throw new BadRequest("wrong-usage", `--as-new needs files, which ${pipe.file} is not. Give it as -.`);
    const { format, layout, fields, dateOrder, encoding, path: pathRules } = flags;
    const reading = { format, layout, fields, dateOrder, encoding, pathRules, ...(await originRules()) };
    await withFoundation(command, (foundation) =>
      flags.dryRun ? preview(foundation, inputs, reading, command) : append(foundation, inputs, reading, command),
    );
  });

/** A client's address serves only to find its country. */
async function originRules(): Promise<Pick<ReadingOptions, "countryOf" | "isProxy">> {
  const { countryOf, isProxy } = await readOriginRules(new Variables(process.env));
  return { countryOf, isProxy };
}

async function append(
  foundation: Foundation,
  inputs: Input[],
  reading: FileOptions,
  command: Command,
): Promise<Result> {
  const flags = command.opts<Flags>();
  const files = inputs.map(({ file }) => file);
  const rejects = new Rejects(foundation.settings.dataDir, flags.rejects, files);
  const installation = await install(foundation);
  const workspace = await workspaceFor(command, installation.directory);
  const optionsFor = (file: string): IngestOptions => ({
    ...reading,
    ...rejects.of(file, workspace),
    alwaysNew: file === STDIN,
    path: file === STDIN ? undefined : resolve(file),
    asNew: flags.asNew,
    fromLine: flags.fromLine,
  });
  const ports = ingestPortsOf(installation, workspace);
  const counts = noCounts();
  if (flags.follow) {
    const stop = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
    await follow(ports, { files, optionsFor, counts, signal: stop.signal });
  } else {
    for (const input of inputs)
      await withInput(input, (source) => ingest(ports, { ...optionsFor(input.file), ...source }, counts));
    await catchUp(installation);
    // The events are counted, and feeds that wait for history say so to whoever reads them.
    await unlessOutage(catchUpFeeds(installation));
  }
  return rejects.result(counts, `${plural(counts.accepted, "event")} accepted`);
}

async function preview(
  foundation: Foundation,
  inputs: Input[],
  reading: FileOptions,
  command: Command,
): Promise<Result> {
  const ports = await previewPorts(foundation, command);
  const previews: Preview[] = [];
  for (const input of inputs) {
    await withInput(input, async ({ bytes, reopen }) => {
      const pass = new FilePass<Reading, EventReader>(() => new EventReader(ports, reading), { reopen, ...reading });
      const rows = await firstRows(pass, bytes, understood);
      previews.push({ file: input.file, format: pass.reader.format ?? null, rows });
    });
  }
  return previewResult(previews);
}

function understood(reading: Exclude<Reading, Rejection>): Record<string, unknown> | string {
  if (reading.kind === "not-an-event") return reading.reason;
  const { kind, subject, time, id, actor, member, amount, country, referrer, browser, bot, body, properties } =
    reading.event;
  const commentId = member === actor ? null : member;
  const fields = {
    subject: bareName(subject),
    time: isoTime(time),
    id,
    actor,
    commentId,
    amount: kind === "sum" ? amount : null,
    properties,
    country,
    referrer,
    browser,
    bot,
    body,
  };
  return { type: typeOf(reading.event), ...fields, message: reading.warning };
}
