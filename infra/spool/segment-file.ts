import { existsSync, fstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Halt } from "../../core/errors.ts";
import { BOOT } from "../../core/machine-time.ts";
import { encodeCell } from "../../schemas/spool/cells.ts";
import {
  decodeFrame,
  decodeHead,
  FRAME_START_BYTES,
  type Frame,
  frameBytesOf,
  HEAD,
  SEALED,
  type SegmentHead,
  type SegmentName,
  segmentFile,
} from "../../schemas/spool/segment.ts";
import { readAt, withFile, writeAt } from "../file-bytes.ts";

const SECTOR_BYTES = 512;
const CHUNK_BYTES = 128 * 1024;

export interface SegmentState extends SegmentHead {
  size: number;
  idleMs: number;
}

export class SegmentDamage extends Halt {
  readonly segment: SegmentFile;

  constructor(segment: SegmentFile, at: number) {
    super(
      "spool-damaged",
      `The spool's file ${segment.path} is damaged or cut short at byte ${at}, so nothing more is shipped. Restore the ` +
        "file, or give up its damaged part with `tallyhouse accept-gaps` in this data folder.",
    );
    this.segment = segment;
  }
}

/** A segment as any process sees it. It may be deleted at any moment, but only once all of it is shipped. */
export class SegmentFile {
  readonly name: SegmentName;
  readonly file: string;
  readonly path: string;
  private readonly folder: string;

  constructor(folder: string, name: SegmentName) {
    this.folder = folder;
    this.name = name;
    this.file = segmentFile(name);
    this.path = join(folder, this.file);
  }

  hasEarlier(): boolean {
    return existsSync(join(this.folder, segmentFile({ ...this.name, number: this.name.number - 1 })));
  }

  /** The head first, so the size of a sealed segment covers every frame that counts as written. */
  state(): SegmentState | undefined {
    return withFile(this.path, "r", (fd) => {
      const head = decodeHead(readAt(fd, 0, HEAD.bytes));
      const { size, mtimeMs } = fstatSync(fd);
      return { ...head, size, idleMs: Math.abs(Date.now() - mtimeMs) };
    });
  }

  /** Those that are not shipped, each with its end. A torn last one is left out, and any other damage throws. */
  *frames({ shipped, size, length }: SegmentState): Generator<Frame & { end: number }> {
    let chunk: { from: number; bytes: Buffer } = { from: 0, bytes: Buffer.alloc(0) };
    const read = (from: number, count: number): Buffer => {
      if (from + count > chunk.from + chunk.bytes.length) {
        chunk = { from, bytes: this.read(from, Math.min(size, from + Math.max(count, CHUNK_BYTES))) };
      }
      return chunk.bytes.subarray(from - chunk.from, from - chunk.from + count);
    };
    for (let at = shipped; at < Math.max(size, length); ) {
      const end = at + (frameBytesOf(read(at, FRAME_START_BYTES)) ?? FRAME_START_BYTES);
      const frame = end <= size ? decodeFrame(read(at, end - at)) : undefined;
      if (!frame) {
        const isTorn = at >= length && (this.isBlank(end - 1, size) || this.hasHole(at, Math.min(end, size)));
        if (isTorn || !existsSync(this.path)) return;
        throw new SegmentDamage(this, at);
      }
      yield { ...frame, end };
      at = end;
    }
  }

  /** For a segment whose next frame is damaged. Goes on to the next sound one, and gives the bytes that it has passed. */
  skipDamage(): number {
    this.seal();
    const { shipped = 0, size = 0, length = 0 } = this.state() ?? {};
    const rest = this.read(shipped, size);
    const isSound = (at: number): boolean =>
      decodeFrame(rest.subarray(at, at + (frameBytesOf(rest.subarray(at)) ?? 0))) !== undefined;
    let skipped = frameBytesOf(rest) ?? 1;
    while (skipped < rest.length && !isSound(skipped)) skipped++;
    if (skipped >= rest.length) skipped = Math.max(size, length) - shipped;
    this.markShipped(shipped + skipped);
    return skipped;
  }

  /** It is not synced. What a loss of power takes back is shipped again. */
  markShipped(upTo: number): void {
    withFile(this.path, "r+", (fd) => {
      if (decodeHead(readAt(fd, 0, HEAD.bytes)).shipped < upTo) writeAt(fd, HEAD.shipped, encodeCell([upTo]));
    });
  }

  seal(): void {
    withFile(this.path, "r+", (fd) => writeAt(fd, HEAD.isOpen, SEALED));
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  /** A loss of power can keep a later sector and lose an earlier one, of those that no sync had covered. */
  private hasHole(from: number, to: number): boolean {
    if (this.name.boot === BOOT) return false;
    for (let sector = from - (from % SECTOR_BYTES); sector < to; sector += SECTOR_BYTES) {
      if (this.isBlank(Math.max(from, sector), sector + SECTOR_BYTES)) return true;
    }
    return false;
  }

  private isBlank(from: number, to: number): boolean {
    return !this.read(from, to).some(Boolean);
  }

  private read(from: number, to: number): Buffer {
    return (from < to && withFile(this.path, "r", (fd) => readAt(fd, from, to - from))) || Buffer.alloc(0);
  }
}
