import { textOf, WrongEncoding } from "./text-encoding.ts";

/** A longer row is taken to mean that the file has no rows at all, and ends the reading. */
const MAX_SKIPPED_BYTES = 16 * 1024 * 1024;

/** Cuts a file into rows as its chunks come, and holds only the row that is not whole yet. */
export interface Splitter<Row> {
  /** The number of the line being read. */
  readonly line: number;
  push(chunk: Buffer): Row[];
  end(): Row[];
}

/** The file cannot be read beyond this line. */
export class UnreadableRest extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

export async function* splitAll<Row>(source: AsyncIterable<Buffer>, splitter: Splitter<Row>): AsyncIterable<Row[]> {
  try {
    for await (const chunk of source) yield splitter.push(chunk);
  } catch (error) {
    throw placed(error, splitter.line);
  }
  yield splitter.end();
}

/** Trouble with the bytes, as trouble with the line that the splitter had reached. */
export function placed(error: unknown, line: number): unknown {
  if (error instanceof WrongEncoding) return new UnreadableRest(line, error.message);
  if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) return error;
  return new UnreadableRest(line, `the gzip data is damaged or cut short (${(error as Error).message})`);
}

/** The start of a row that goes on in the next chunk. Of a row that is too long, only the length is kept. */
export class Pieces {
  private readonly maxBytes: number;
  private readonly endless: (bytes: number) => UnreadableRest;
  private kept: Buffer[] = [];
  private length = 0;

  constructor(maxBytes: number, endless: (bytes: number) => UnreadableRest) {
    this.maxBytes = maxBytes;
    this.endless = endless;
  }

  get size(): number {
    return this.length;
  }

  get isEmpty(): boolean {
    return this.length === 0;
  }

  keep(piece: Buffer): void {
    this.length += piece.length;
    if (this.length > MAX_SKIPPED_BYTES) throw this.endless(MAX_SKIPPED_BYTES);
    if (this.length <= this.maxBytes && piece.length > 0) this.kept.push(piece);
  }

  /** The text of the row if it ended with these bytes, or undefined if it is too long. */
  peek(bytes: Buffer, start: number, end: number): string | undefined {
    if (this.length + end - start > this.maxBytes) return undefined;
    if (this.isEmpty) return textOf(bytes, start, end);
    const whole = Buffer.concat([...this.kept, bytes.subarray(start, end)]);
    return textOf(whole, 0, whole.length);
  }

  /** As `peek`, and starts the next row. */
  finish(bytes: Buffer, start: number, end: number): string | undefined {
    const text = this.peek(bytes, start, end);
    if (!this.isEmpty) [this.kept, this.length] = [[], 0];
    return text;
  }
}
