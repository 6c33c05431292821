import type { FileHandle } from "node:fs/promises";
import { SNIFFED_BYTES } from "./byte-stream.ts";
import { type IngestCounts, type IngestOptions, type IngestPorts, IngestRun } from "./ingest.ts";
import { unreadableRow } from "./read-file.ts";
import type { Row } from "./row.ts";
import { placed } from "./splitter.ts";
import { transcoderFor } from "./text-encoding.ts";

const CHUNK_BYTES = 64 * 1024;
/** Each read takes this much of the last one again. If that has changed, the file was emptied and has grown back. */
const OVERLAP_BYTES = 1024;

/** One pass over a file's content, which ends if the file is emptied. */
interface Pass {
  run: IngestRun;
  offset: number;
  overlap: Buffer;
  transcode?: (chunk: Buffer) => Buffer;
  isUnreadable?: boolean;
}

/** Ingests an open file as it grows, under whatever name. A row waits until its end has been written. */
export class Tail {
  private readonly file: FileHandle;
  private readonly newRun: () => IngestRun;
  private pass: Pass;

  constructor(file: FileHandle, ports: IngestPorts, options: IngestOptions, counts: IngestCounts) {
    this.file = file;
    this.newRun = () => new IngestRun(ports, options, counts);
    this.pass = this.newPass();
  }

  /** Reads up to `maxBytes`, and resolves once their events are in the log. Gives how many bytes there were. */
  async read(maxBytes: number): Promise<number> {
    let total = 0;
    while (total < maxBytes) {
      const { offset, overlap } = this.pass;
      const buffer = Buffer.allocUnsafe(overlap.length + CHUNK_BYTES);
      const { bytesRead } = await this.file.read(buffer, 0, buffer.length, offset - overlap.length);
      const bytes = buffer.subarray(0, bytesRead);
      if (!overlap.equals(bytes.subarray(0, overlap.length))) {
        await this.pass.run.flush();
        this.pass = this.newPass();
        continue;
      }
      const fresh = bytes.subarray(overlap.length);
      if (fresh.length < (offset === 0 ? SNIFFED_BYTES : 1)) break;
      total += fresh.length;
      this.pass.offset += fresh.length;
      this.pass.overlap = bytes.subarray(-OVERLAP_BYTES);
      await this.take(fresh);
    }
    await this.pass.run.flush();
    return total;
  }

  /** For a file that will grow no more, whose last line may therefore lack its end. */
  async finish(): Promise<void> {
    await this.split(() => this.pass.run.pass.reader.splitter.end());
    await this.pass.run.flush();
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private newPass(): Pass {
    return { run: this.newRun(), offset: 0, overlap: Buffer.alloc(0) };
  }

  private async take(fresh: Buffer): Promise<void> {
    const { pass } = this;
    // A writer that does not append leaves zeros where the emptied file's content was.
    const start =
      pass.transcode || (pass.offset === fresh.length && (fresh[0] || fresh[1])) ? 0 : fresh.findIndex(Boolean);
    if (start < 0) return;
    const chunk = fresh.subarray(start);
    pass.transcode ??= transcoderFor(chunk, pass.run.pass.text);
    const { transcode } = pass;
    await this.split(() => pass.run.pass.reader.splitter.push(transcode(chunk)));
  }

  private async split(step: () => Row[]): Promise<void> {
    if (this.pass.isUnreadable) return;
    let rows: Row[];
    try {
      rows = step();
    } catch (error) {
      rows = [unreadableRow(placed(error, this.pass.run.pass.reader.splitter.line))];
      this.pass.isUnreadable = true;
    }
    await this.pass.run.take(rows);
  }
}
