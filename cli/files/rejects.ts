import { appendFileSync, existsSync, fstatSync, mkdirSync, openSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Option } from "commander";
import { rejectsFolder, rememberRejectsFile } from "../../app/files/rejects-files.ts";
import { BadRequest, messageOf } from "../../core/errors.ts";
import type { Complaints } from "../../producers/files/read-file.ts";
import { DEFAULT_WORKSPACE, type WorkspaceId } from "../../schemas/access/workspace-names.ts";
import { plural } from "../../schemas/text.ts";
import { type Result, shown } from "../output.ts";

/** Every rejection goes to stderr. This many are in the JSON result too. */
const MAX_LISTED = 100;
/** Warnings tend to be about a whole column, so no more than this many are shown. */
const MAX_WARNINGS = 100;
/** Beyond it a run's rejections go to stderr alone, so that a wrong file cannot fill the disk of the stores. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;

export const rejectsOption = (): Option =>
  new Option("--rejects <file>", "add rejected rows to this file (default: a new one in the data folder's rejects/)");

/** Tells of the rows that one command rejects, and keeps them in a file that is made for the first. */
export class Rejects {
  private readonly path: string;
  private readonly listed: { file: string; line: number; code: string; message: string }[] = [];
  private descriptor: number | undefined;
  private bytes = 0;
  private warnings = 0;

  constructor(dataDir: string, given: string | undefined, inputs: string[]) {
    const startedAt = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    this.path = given ?? join(rejectsFolder(dataDir), `${startedAt}-${process.pid}.ndjson`);
    if (given === undefined) return;
    if (inputs.some((input) => isSameFile(input, given))) {
      throw new BadRequest("wrong-usage", "--rejects must not name a file that is being read.");
    }
    this.descriptor = this.open();
    // So that an erasure finds it. A pipe or a terminal keeps nothing.
    if (fstatSync(this.descriptor).isFile()) rememberRejectsFile(dataDir, given);
  }

  of(file: string, id: WorkspaceId): Complaints {
    const workspace = id === DEFAULT_WORKSPACE ? undefined : id;
    const tell = (line: number | undefined, message: string): void =>
      void process.stderr.write(
        `${process.stderr.isTTY ? "\r\x1b[K" : ""}${shown(file)}${line ? `:${line}` : ""}: ${message}\n`,
      );
    return {
      onRejected: (line, { code, message }, text) => {
        if (this.listed.length < MAX_LISTED) this.listed.push({ file, line, code, message });
        tell(line, message);
        if (this.bytes >= MAX_FILE_BYTES) return;
        const entry = Buffer.from(`${JSON.stringify({ file, line, code, message, text: text ?? null, workspace })}\n`);
        this.descriptor ??= this.open();
        appendFileSync(this.descriptor, entry);
        this.bytes += entry.length;
      },
      onWarning: (line, message) => {
        if (++this.warnings <= MAX_WARNINGS) tell(line, `warning: ${message}`);
      },
    };
  }

  /** The command's result, given what became of its rows. */
  result(counts: { skipped: number; rejected: number }, done: string): Result {
    if (this.warnings > MAX_WARNINGS)
      process.stderr.write(`… and ${plural(this.warnings - MAX_WARNINGS, "more warning")}\n`);
    const rejectsFile = this.bytes > 0 ? this.path : undefined;
    // Only for a person: programs read stderr as one rejection a line.
    if (rejectsFile && process.stderr.isTTY) process.stderr.write(`The rejected rows are in ${shown(rejectsFile)}\n`);
    const [skipped, rejected] = [counts.skipped, counts.rejected].map((count) => count.toLocaleString("en-US"));
    return {
      json: { ...counts, rejections: this.listed, rejectsFile, warnings: this.warnings || undefined },
      text: `${done}, ${skipped} skipped, ${rejected} rejected`,
      needsAttention: counts.rejected > 0,
    };
  }

  /** For its owner alone, since a log's lines hold addresses. */
  private open(): number {
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      return openSync(this.path, "a", 0o600);
    } catch (error) {
      throw new BadRequest("unwritable-file", `Cannot write rejected rows to ${this.path}: ${messageOf(error)}`);
    }
  }
}

function isSameFile(...paths: [string, string]): boolean {
  const [one, other] = paths.map((path) => (existsSync(path) ? statSync(path) : undefined));
  return one !== undefined && one.dev === other?.dev && one.ino === other.ino;
}
