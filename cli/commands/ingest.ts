import { constants, createReadStream } from "node:fs";
import { access, stat } from "node:fs/promises";
import progress from "cli-progress";
import { Command } from "commander";
import { BadRequest, messageOf } from "../../core/errors.ts";
import { type IngestCounts, ingest } from "../../producers/files/ingest.ts";
import { withInstallation } from "../action.ts";
import { catchUp } from "../catch-up.ts";
import type { Installation } from "../installation.ts";
import { plural, shown } from "../output.ts";

/** Every rejection goes to stderr. This many are in the JSON result too. */
const MAX_LISTED = 100;
const STDIN = "-";

interface Ingested extends IngestCounts {
  rejections: { file: string; line: number; code: string; message: string }[];
}

export const ingestCommand = new Command("ingest")
  .description("append the events of NDJSON or Bitly click files, plain or gzip, and wait until they are counted")
  .argument("<files...>", "- is standard input")
  .action(async (files: string[], _options, command: Command) => {
    // All are checked first, so that a mistyped last name does not fail a long run at its end.
    const sizes = await Promise.all(files.map(sizeOf));
    await withInstallation(command, async (installation) => {
      const total: Ingested = { accepted: 0, skipped: 0, rejected: 0, rejections: [] };
      for (const [index, file] of files.entries()) await ingestFile(installation, file, sizes[index] ?? 0, total);
      await catchUp(installation);
      const text = `${plural(total.accepted, "event")} accepted, ${total.skipped.toLocaleString("en-US")} skipped, ${total.rejected.toLocaleString("en-US")} rejected`;
      return { json: total, text, needsAttention: total.rejected > 0 };
    });
  });

async function sizeOf(file: string): Promise<number> {
  if (file === STDIN) return 0;
  try {
    await access(file, constants.R_OK);
    const stats = await stat(file);
    if (stats.isDirectory()) throw new Error("it is a folder");
    return stats.size;
  } catch (error) {
    throw new BadRequest("unreadable-file", `Cannot read ${file}: ${messageOf(error)}`);
  }
}

async function ingestFile(installation: Installation, file: string, size: number, total: Ingested): Promise<void> {
  const bar = new progress.SingleBar(
    { format: "{bar} {percentage}%  {eta_formatted} left", clearOnComplete: true },
    progress.Presets.shades_classic,
  );
  async function* bytes(): AsyncIterable<Buffer> {
    for await (const chunk of file === STDIN ? process.stdin : createReadStream(file)) {
      bar.increment(chunk.length);
      yield chunk;
    }
  }
  const { directory, calendar } = installation;
  if (size > 0) bar.start(size, 0);
  const counts = await ingest(
    { ...installation, types: directory.types, timeZone: calendar.timeZone },
    {
      bytes: bytes(),
      alwaysNew: file === STDIN,
      onRejected(line, { code, message }) {
        if (total.rejections.length < MAX_LISTED) total.rejections.push({ file, line, code, message });
        process.stderr.write(`${process.stderr.isTTY ? "\r\x1b[K" : ""}${shown(file)}:${line}: ${message}\n`);
      },
    },
  ).finally(() => bar.stop());
  for (const outcome of ["accepted", "skipped", "rejected"] as const) total[outcome] += counts[outcome];
}
