import { isUtf8 } from "node:buffer";
import { MAX_EVENT_BYTES } from "../../core/limits.ts";

/** A longer line is taken to mean that the file has no lines at all, and ends the reading. */
const MAX_SKIPPED_BYTES = 16 * 1024 * 1024;
const LF = 0x0a;
const CR = 0x0d;

/** `text` is trimmed, and missing when the line is too long. Blank lines are left out, but keep their numbers. */
export interface Line {
  number: number;
  text: string | undefined;
}

/** The file cannot be read beyond this line. */
export class UnreadableRest extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

/** The lines of each chunk. They may end in LF, CRLF or CR. */
export async function* readLines(source: AsyncIterable<Buffer>): AsyncIterable<Line[]> {
  const splitter = new LineSplitter();
  try {
    for await (const chunk of source) yield splitter.push(chunk);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) throw error;
    throw new UnreadableRest(splitter.number, `the gzip data is damaged or cut short (${(error as Error).message})`);
  }
  yield splitter.push(Buffer.of(LF));
}

class LineSplitter {
  /** Of the line being read. */
  number = 1;
  private rest: Buffer = Buffer.alloc(0);
  private skippedBytes = 0;
  private afterCr = false;

  push(chunk: Buffer): Line[] {
    const bytes = this.rest.length === 0 ? chunk : Buffer.concat([this.rest, chunk]);
    const lines: Line[] = [];
    let start = 0;
    let cr = bytes.indexOf(CR);
    let lf = bytes.indexOf(LF);
    while (cr >= 0 || lf >= 0) {
      const endsInCr = lf < 0 || (cr >= 0 && cr < lf);
      const end = endsInCr ? cr : lf;
      const isSecondHalfOfCrLf = this.afterCr && !endsInCr && end === start && this.skippedBytes === 0;
      if (!isSecondHalfOfCrLf) this.endLine(bytes.subarray(start, end), lines);
      this.afterCr = endsInCr;
      start = end + 1;
      if (endsInCr) cr = bytes.indexOf(CR, start);
      else lf = bytes.indexOf(LF, start);
    }
    this.keep(bytes.subarray(start));
    return lines;
  }

  private endLine(bytes: Buffer, lines: Line[]): void {
    const number = this.number++;
    const isTooLong = this.skippedBytes + bytes.length > MAX_EVENT_BYTES;
    this.skippedBytes = 0;
    const text = isTooLong ? undefined : decode(bytes).trim();
    if (text !== "") lines.push({ number, text });
  }

  private keep(rest: Buffer): void {
    const fits = rest.length <= MAX_EVENT_BYTES;
    this.rest = fits ? rest : Buffer.alloc(0);
    if (!fits) this.skippedBytes += rest.length;
    if (this.skippedBytes > MAX_SKIPPED_BYTES) {
      throw new UnreadableRest(this.number, `no end of line in ${MAX_SKIPPED_BYTES} bytes; expected one event a line`);
    }
  }
}

const WINDOWS_1252 = new TextDecoder("windows-1252");

/** Text that is not UTF-8 was almost always saved by a Western Windows program. `trim` takes a byte-order mark off. */
function decode(bytes: Buffer): string {
  const text = bytes.toString();
  // Streaming avoids a shortcut by which some versions of Node read this encoding as Latin-1.
  return text.includes("\ufffd") && !isUtf8(bytes) ? WINDOWS_1252.decode(bytes, { stream: true }) : text;
}
