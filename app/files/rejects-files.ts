import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { open, readdir, readFile, rm, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { mentions } from "../../batch/corrections/erasure/scrub.ts";
import { unlessMissing } from "../../core/errors.ts";
import { DEFAULT_WORKSPACE, type WorkspaceId } from "../../schemas/access/workspace-names.ts";

/** Where rejected rows are kept, and how a person is taken out of them. */

const ENTRY_START = '{"file":';
const BLANK = JSON.stringify({ file: "", line: 0, code: "erased", message: "", text: null });
const NEWLINE = 0x0a;
/** A longer line is no entry, and is not held in memory. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;

export const rejectsFolder = (dataDir: string): string => join(dataDir, "rejects");
/** Has a small file for each rejects file that lies elsewhere, with its path. */
const pointersFolder = (dataDir: string): string => join(dataDir, "rejects-elsewhere");

export function rememberRejectsFile(dataDir: string, given: string): void {
  const path = resolve(given);
  mkdirSync(pointersFolder(dataDir), { recursive: true });
  writeFileSync(join(pointersFolder(dataDir), createHash("sha256").update(path).digest("hex")), path, { flush: true });
}

/** Forgets those that have been deleted. One whose folder is missing too may be on a disk that is not mounted. */
export async function rejectsFiles(dataDir: string): Promise<string[]> {
  const filesIn = async (folder: string) =>
    ((await unlessMissing(readdir(folder))) ?? []).map((name) => join(folder, name));
  const isMissing = (path: string) =>
    stat(path).then(
      () => false,
      ({ code }) => code === "ENOENT",
    );
  const paths = new Set(await filesIn(rejectsFolder(dataDir)));
  for (const pointer of await filesIn(pointersFolder(dataDir))) {
    const path = await readFile(pointer, "utf8");
    if ((await isMissing(path)) && !(await isMissing(dirname(path)))) await rm(pointer, { force: true });
    else paths.add(path);
  }
  return [...paths];
}

/** A person of a workspace, or with no actor all of it. */
export interface Removed {
  workspace: WorkspaceId;
  actor?: string;
}

/** An entry of `default` names no workspace, and any other does so last. */
const workspaceOfEntry = (entry: string): WorkspaceId =>
  /,"workspace":"([^"]+)"}\s*$/.exec(entry)?.[1] ?? DEFAULT_WORKSPACE;

/**
 * Blanks the workspace's entries that have the person's id, and gives their number. Each is overwritten where it is, since a command
 * may still be appending to the file. Throws if the id is also in a line that is no entry.
 */
export async function eraseRejects(path: string, { workspace, actor }: Removed): Promise<number> {
  const found: { at: number; length: number }[] = [];
  let isInOtherLine = false;
  for await (const { line, at } of linesOf(path)) {
    const text = line.toString();
    if (actor !== undefined && !readingsOf(text).some((each) => mentions(each, actor))) continue;
    if (!text.startsWith(ENTRY_START)) isInOtherLine ||= actor !== undefined;
    else if (workspaceOfEntry(text) === workspace) found.push({ at, length: line.length });
  }
  if (found.length > 0) await blank(path, found);
  if (isInOtherLine) throw new Error("it has the id in lines that Tallyhouse did not write");
  return found.length;
}

/** A row's text is kept as it came, with the escapes of JSON, CSV or a URL, inside those of the entry. */
function readingsOf(line: string): string[] {
  const unescapeJson = (text: string): string =>
    text.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, (sequence) => JSON.parse(`"${sequence}"`));
  const row = unescapeJson(line);
  const asUrl = row.replace(/(?:%[\da-f]{2})+/gi, (bytes) => Buffer.from(bytes.replaceAll("%", ""), "hex").toString());
  return [...new Set([line, row, unescapeJson(row), row.replaceAll('""', '"'), asUrl])];
}

async function blank(path: string, entries: { at: number; length: number }[]): Promise<void> {
  const file = await open(path, "r+");
  try {
    for (const { at, length } of entries) await file.write((BLANK.length <= length ? BLANK : "").padEnd(length), at);
    await file.datasync();
  } finally {
    await file.close();
  }
}

async function* linesOf(path: string): AsyncIterable<{ line: Buffer; at: number }> {
  if (!(await stat(path)).isFile()) throw new Error("it is not a plain file");
  let [rest, at] = [Buffer.alloc(0), 0];
  for await (const chunk of (await open(path)).createReadStream()) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      yield { line: rest.subarray(0, end), at };
      [rest, at] = [rest.subarray(end + 1), at + end + 1];
    }
    if (rest.length > MAX_LINE_BYTES) throw new Error("it has a line that is too long to search");
  }
  if (rest.length > 0) yield { line: rest, at };
}
