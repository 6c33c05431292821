import { randomBytes } from "node:crypto";
import { closeSync, openSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BOOT } from "../../core/machine-time.ts";
import { oneAtATime } from "../../core/waiting.ts";
import { encodeCell } from "../../schemas/spool/cells.ts";
import { draftFile, HEAD, NEW_HEAD, OPEN, SEALED, segmentFile } from "../../schemas/spool/segment.ts";
import { readAt, syncData, writeAt } from "../file-bytes.ts";
import { syncFolder } from "../sync-folders.ts";

/** Half of the 100 ms within which a click is on the disk. The rest is the disk's. */
const SYNC_AFTER_MS = 50;
/** A deleted file keeps its bytes while it is open, so an idle writer looks this often whether to let go. */
const SEAL_CHECK_MS = 1000;

const ignore = (): void => {};

/**
 * Appends this process's frames to segments of its own, so a frame that is torn is always a segment's last.
 *
 * Any process may seal a segment, ship it and delete it, with no lock and no need to know whether its writer lives. That
 * is safe because a frame counts as written only if the segment is still open after the write: whoever seals it later
 * reads the frame. Otherwise the frame goes into the next segment too, and the copy is dropped by its sequence numbers.
 */
export class SegmentWriter {
  private readonly id = `${Date.now().toString(36).padStart(9, "0")}-${randomBytes(6).toString("hex")}`;
  private readonly folder: string;
  private readonly segmentBytes: number;
  private readonly closing = new Set<Promise<void>>();
  private segment: OpenSegment | undefined;
  private segments = 0;

  constructor(folder: string, segmentBytes: number) {
    this.folder = folder;
    this.segmentBytes = segmentBytes;
  }

  /** The frame has survived the process when this returns. It has survived a loss of power when `sync` then resolves. */
  write(frame: Buffer): Pick<OpenSegment, "sync" | "ifSyncFails"> {
    const { segment } = this;
    try {
      if (segment && segment.size < this.segmentBytes && segment.append(frame)) return segment;
    } catch (error) {
      this.leave(segment);
      throw error;
    }
    this.leave(segment);
    this.segment = this.begin(frame);
    return this.segment;
  }

  async close(): Promise<void> {
    this.leave(this.segment);
    await Promise.all(this.closing);
  }

  /** Under another name at first, or a reader could take the empty file for one that a loss of power has left. */
  private begin(frame: Buffer): OpenSegment {
    const draft = join(this.folder, draftFile(this.id));
    const fd = openSync(draft, "w+");
    try {
      writeAt(fd, 0, Buffer.concat([NEW_HEAD, frame]));
      renameSync(draft, join(this.folder, segmentFile({ writer: this.id, boot: BOOT, number: this.segments })));
    } catch (error) {
      closeSync(fd);
      rmSync(draft, { force: true });
      const { code, syscall } = error as NodeJS.ErrnoException;
      // This process has stalled for so long that another took the draft for a dead one's.
      if (code === "ENOENT" && syscall === "rename") return this.begin(frame);
      throw error;
    }
    this.segments++;
    const segment: OpenSegment = new OpenSegment(fd, HEAD.bytes + frame.length, this.folder, () => this.leave(segment));
    return segment;
  }

  private leave(segment: OpenSegment | undefined): void {
    if (!segment || segment !== this.segment) return;
    this.segment = undefined;
    const closed = segment.close().finally(() => this.closing.delete(closed));
    this.closing.add(closed);
  }
}

class OpenSegment {
  size: number;
  /** Those who call together share one wait for the disk. */
  readonly sync = oneAtATime(() => this.syncNow());
  private readonly fd: number;
  private readonly folder: string;
  private readonly onUseless: () => void;
  private readonly sealCheck: NodeJS.Timeout;
  private syncTimer: NodeJS.Timeout | undefined;
  private isNameSynced = false;
  private failure: unknown;
  /** For the frames that no sync has covered yet. */
  private readonly unsynced: (() => void)[] = [];

  constructor(fd: number, size: number, folder: string, onUseless: () => void) {
    this.fd = fd;
    this.size = size;
    this.folder = folder;
    this.onUseless = onUseless;
    this.sealCheck = setInterval(() => this.isOpen() || onUseless(), SEAL_CHECK_MS).unref();
    this.syncSoon();
  }

  /** False if the segment is sealed. */
  append(frame: Buffer): boolean {
    if (!this.isOpen()) return false;
    writeAt(this.fd, this.size, frame);
    if (!this.isOpen()) return false;
    this.size += frame.length;
    this.syncSoon();
    return true;
  }

  /** For the frame that was appended last. */
  ifSyncFails(tell: () => void): void {
    this.unsynced.push(tell);
  }

  /** It cannot fail: a segment that is left as it is looks like that of a killed process. */
  async close(): Promise<void> {
    clearInterval(this.sealCheck);
    await this.sync()
      .then(() => writeAt(this.fd, HEAD.isOpen, SEALED))
      .catch(ignore);
    closeSync(this.fd);
  }

  private isOpen(): boolean {
    return readAt(this.fd, HEAD.isOpen, 1)[0] === OPEN[0];
  }

  private syncSoon(): void {
    this.syncTimer ??= setTimeout(() => this.sync().catch(ignore), SYNC_AFTER_MS);
  }

  /** The system reports a failed write to the disk once, so no later sync of this file proves anything. */
  private async syncNow(): Promise<void> {
    clearTimeout(this.syncTimer);
    this.syncTimer = undefined;
    if (this.failure) throw this.failure;
    const [size, covered] = [this.size, this.unsynced.length];
    try {
      await syncData(this.fd);
      if (!this.isNameSynced) await syncFolder(this.folder);
      this.isNameSynced = true;
    } catch (error) {
      this.failure = error;
      this.onUseless();
      for (const tell of this.unsynced.splice(0)) tell();
      throw error;
    }
    this.unsynced.splice(0, covered);
    this.noteSynced(size);
  }

  private noteSynced(size: number): void {
    try {
      writeAt(this.fd, HEAD.length, encodeCell([size]));
    } catch {
      // The head is safe to lose.
    }
  }
}
