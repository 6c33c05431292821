import { Command } from "commander";
import { catchUp } from "../../app/catch-up.ts";
import { type Foundation, install } from "../../app/installation.ts";
import { Variables } from "../../app/settings/variables.ts";
import { pastClicksOf } from "../../batch/audit/past-clicks.ts";
import { sortedValues } from "../../batch/sql/row-files.ts";
import { isoTime } from "../../core/calendar.ts";
import type { Rejection } from "../../producers/events/parse-event.ts";
import { FilePass } from "../../producers/files/read-file.ts";
import type { DateOrder } from "../../producers/files/written-times.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { plural } from "../../schemas/text.ts";
import type { LinkPolicy } from "../../serving/links/link-policy.ts";
import { withDomains } from "../../serving/links/link-policy.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { activeLinks, LINK_COLUMNS, linkRows } from "../../serving/links/transfer/export-rows.ts";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { LinkReader, type LinkReading } from "../../serving/links/transfer/link-reader.ts";
import { withFoundation } from "../action.ts";
import { type Export, type ExportFlags, runExport, withExportOptions } from "../files/export.ts";
import { checkInput, dateOrderOption, encodingOption, type Input } from "../files/input.ts";
import { withParquetAsText } from "../files/parquet-input.ts";
import { firstRows, previewPorts, previewResult } from "../files/preview.ts";
import { Rejects, rejectsOption } from "../files/rejects.ts";
import type { Result } from "../output.ts";
import { defaultOwner, ownerOption } from "../owner-option.ts";
import { workspaceFor, workspaceOption } from "../workspace-option.ts";

interface ImportFlags {
  owner?: string;
  dateOrder?: DateOrder;
  encoding?: string;
  rejects?: string;
  dryRun?: true;
}

export const importCommand = new Command("import")
  .description("create the links of an export from Tallyhouse, Shlink, Dub, YOURLS, Kutt, Sink or Bitly")
  .argument("<file>", "- is standard input")
  .addOption(ownerOption("the file's, or "))
  .addOption(workspaceOption())
  .addOption(dateOrderOption())
  .addOption(encodingOption())
  .addOption(rejectsOption())
  .option("--dry-run", "show how the first rows are understood, and create nothing")
  .action(async (file: string, _flags, command: Command) => {
    const input = await checkInput(file);
    const { readEdgeSettings } = await import("../../app/settings/edge-settings.ts");
    const { policy } = await readEdgeSettings(new Variables(process.env));
    await withFoundation(command, (foundation) => importFile(foundation, policy, input, command));
  });

export const exportCommand = withExportOptions(new Command("export"))
  .description("write every active link with its clicks, oldest first")
  .option("--owner <user>", "only this user's")
  .action((flags: ExportFlags & { owner?: string }, command: Command) =>
    runExport(command, flags, linksExport(flags.owner)),
  );

function importFile(foundation: Foundation, policy: LinkPolicy, input: Input, command: Command): Promise<Result> {
  const [{ file }, flags] = [input, command.opts<ImportFlags>()];
  return withParquetAsText(foundation.engine, input, async (read) => {
    const source = { ...read, encoding: flags.encoding };
    if (flags.dryRun) {
      const known = await previewPorts(foundation, command);
      const ports = { ...known, policy: withDomains(policy, known.directory) };
      const pass = new FilePass<LinkReading, LinkReader>(() => new LinkReader(ports, flags.dateOrder), source);
      const rows = await firstRows(pass, source.bytes, understood);
      const { layout = null } = pass.reader.splitter;
      return previewResult([
        { file, format: layout === "lines" ? "ndjson" : layout, rows, note: pass.reader.newlyIgnored() },
      ]);
    }
    const rejects = new Rejects(foundation.settings.dataDir, flags.rejects, [file]);
    const installation = await install(foundation);
    const { calendar, directory } = installation;
    const links = new LinkResolver(installation);
    await links.refresh();
    const workspace = await workspaceFor(command, directory);
    const fallback = defaultOwner(directory.keysOf(workspace));
    // Totals tell whether a balance was sent from another data folder, so they must be up to date.
    await catchUp(installation);
    const counts = await importLinks(
      {
        ...installation,
        links,
        workspace,
        policy: withDomains(policy, directory),
        timeZone: calendar.timeZone,
        pastClicks: pastClicksOf(installation, workspace),
      },
      {
        ...source,
        ...rejects.of(file, workspace),
        dateOrder: flags.dateOrder,
        ownerOf: (named) => flags.owner ?? named ?? fallback,
      },
    );
    await catchUp(installation);
    return rejects.result(counts, `${plural(counts.created, "link")} created`);
  });
}

export function linksExport(owner?: string): Export {
  return {
    columns: LINK_COLUMNS,
    async *pages(installation, session, countsOf) {
      async function* links(): AsyncIterable<[string, string][]> {
        for await (const page of activeLinks(installation, installation.workspace)) {
          const owned = page.filter((link) => owner === undefined || bareName(link.owner) === owner);
          yield owned.map((link) => [String(link.position).padStart(16, "0"), JSON.stringify(link)]);
        }
      }
      for await (const page of sortedValues(session, links()))
        yield linkRows(
          page.map((text) => JSON.parse(text)),
          countsOf,
        );
    },
  };
}

function understood(reading: Exclude<LinkReading, Rejection>): Record<string, unknown> | string {
  if (reading.kind === "not-a-link") return reading.reason;
  const { keys, site, settings, createdAt, clicks, warnings } = reading;
  const { url, title, tags, expiresAt, startsAt, maxVisits } = settings;
  const times = {
    createdAt: isoTime(createdAt),
    expiresAt: isoTime(expiresAt),
    ...(startsAt !== null && { startsAt: isoTime(startsAt) }),
    ...(maxVisits !== null && { maxVisits }),
  };
  return { keys, domain: site.domain, url, title, tags, ...times, clicks, message: warnings.join("; ") || undefined };
}
