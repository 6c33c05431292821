import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sum } from "../../core/collections.ts";
import { Outage, TallyhouseError } from "../../core/errors.ts";
import { machineTime } from "../../core/machine-time.ts";
import type { AppendOptions, Backlog, Spool, SpoolDamage, SpoolEntry } from "../../core/ports/spool.ts";
import { encodeFrame } from "../../schemas/spool/segment.ts";
import { type Shortfall, STATE_FILE } from "../../schemas/spool/spool-state.ts";
import { LmdbFile } from "../embedded/lmdb-file.ts";
import { unavailable } from "../server-address.ts";
import { syncFoldersAbove } from "../sync-folders.ts";
import { watchPath } from "../watch-path.ts";
import { SegmentDamage } from "./segment-file.ts";
import { SEGMENTS_FOLDER, SegmentFolder } from "./segment-folder.ts";
import { SegmentWriter } from "./segment-writer.ts";
import { DATABASE_FILE, SpoolDatabase } from "./spool-database.ts";
import { StateFile } from "./state-file.ts";

const MB = 1024 * 1024;
/** Segments grow with the limit, so that a full spool is never slow to list. */
const SEGMENTS = { leastBytes: 4 * MB, whenFull: 256 };
/** A process measures the spool again when it has appended this much, so each other one can overshoot the limit by it. */
const MEASURE_EVERY_BYTES = MB;
/** A refusal stands this long unless this process ships, so that refusing costs little. */
const STAYS_FULL_MS = 100;
const NO_ROOM = new Set(["ENOSPC", "EDQUOT", "EFBIG"]);
/**
 * Notes move to the database before their segment can be deleted, which takes room. So whoever appends notes sets this much
 * aside, and a shipper that finds the disk full gives it up.
 */
const RESERVE = { file: "reserve", bytes: 2 * MB };
const NOBODY = -1;
const NO_NOTES = new Map<string, Buffer>();

/** The spool of both modes. */
export class FileSpool implements Spool {
  readonly databaseFile: LmdbFile;
  private readonly folder: string;
  private readonly maxBytes: number;
  private readonly database: SpoolDatabase;
  private readonly state: StateFile;
  private readonly segments: SegmentFolder;
  private readonly writer: SegmentWriter;
  /** What may be appended without measuring, and until when no more than that. */
  private room = { bytes: 0, untilMs: 0 };

  constructor(folder: string, maxBytes: number) {
    this.folder = folder;
    this.maxBytes = maxBytes;
    const segmentsPath = join(folder, SEGMENTS_FOLDER);
    this.databaseFile = new LmdbFile(join(folder, DATABASE_FILE));
    this.database = new SpoolDatabase(this.databaseFile);
    this.state = this.onDisk(() => {
      const isNew = !existsSync(join(folder, STATE_FILE));
      mkdirSync(segmentsPath, { recursive: true });
      const state = new StateFile(join(folder, STATE_FILE), "write");
      if (isNew) syncFoldersAbove(segmentsPath);
      return state;
    });
    this.segments = new SegmentFolder(segmentsPath);
    this.writer = new SegmentWriter(segmentsPath, Math.max(SEGMENTS.leastBytes, maxBytes / SEGMENTS.whenFull));
  }

  async append(pack: Buffer, options: AppendOptions = {}): Promise<void> {
    const { notes = NO_NOTES, wordTime, needsDisk, ignoresLimit, onSyncFailed } = options;
    const { state } = this;
    try {
      const frame = encodeFrame({ stamp: machineTime(), notes, pack });
      if (!ignoresLimit) this.takeRoom(frame.length);
      if (notes.size > 0) this.keepReserve();
      if (wordTime !== undefined) state.keepWordTime(wordTime);
      const segment = this.writer.write(frame);
      if (needsDisk) await Promise.all([segment.sync(), wordTime && state.sync()]);
      else if (onSyncFailed) segment.ifSyncFails(onSyncFailed);
    } catch (error) {
      if (!NO_ROOM.has((error as NodeJS.ErrnoException).code ?? "")) throw this.failure(error);
      throw new Outage("spool-full", "The disk of the spool (TALLYHOUSE_DATA_DIR) is full.", { cause: error });
    }
  }

  note(key: string): Buffer | undefined {
    return this.database.note(key);
  }

  wordTime(): number {
    return this.onDisk(() => this.state.wordTime());
  }

  backlog(): Backlog {
    // The database last, so that whoever finds a segment shipped sees its notes.
    const parts = this.onDisk(() => [this.segments.backlog(), this.database.backlog()]);
    return {
      bytes: sum(parts.map(({ bytes }) => bytes)),
      bytesLeft: () => this.onDisk(() => sum(parts.map((part) => part.bytesLeft()))),
    };
  }

  watch(onAppend: () => void): () => void {
    return watchPath(join(this.folder, SEGMENTS_FOLDER), onAppend);
  }

  async claim(shipper: number, maxBytes: number, forMs: number): Promise<SpoolEntry[]> {
    const { state, segments } = this;
    return this.onDisk(() => {
      const isOurs = this.backlog().bytes > 0 && state.claim(shipper, forMs);
      let entries: SpoolEntry[] = [];
      try {
        if (isOurs) entries = this.oldest(maxBytes);
      } finally {
        if (isOurs && entries.length === 0) state.endClaim(shipper);
      }
      if (entries.length > 0) return state.isClaimedAgainst(shipper) ? [] : entries;
      segments.sweep();
      segments.removeDrafts();
      return [];
    });
  }

  isClaimed(): boolean {
    return this.onDisk(() => this.state.isClaimedAgainst(NOBODY));
  }

  async release(shipper: number, entries: SpoolEntry[]): Promise<void> {
    const { database, segments } = this;
    const last = entries.at(-1);
    const isOfDatabase = last?.file === DATABASE_FILE;
    if (isOfDatabase) await database.removeBefore(last.end);
    else await this.storeNotes(entries);
    this.onDisk(() => {
      if (!isOfDatabase) segments.markShipped(entries);
      this.state.endClaim(shipper);
      segments.sweep();
    });
    this.room.untilMs = 0;
  }

  retire(): void {
    this.onDisk(() => {
      this.segments.sealAll();
      this.segments.sweep();
      // Or a loss of power could bring a deleted segment back, to be shipped again.
      syncFoldersAbove(join(this.folder, SEGMENTS_FOLDER, "any"));
    });
  }

  skipDamage(): SpoolDamage | undefined {
    try {
      this.onDisk(() => this.segments.oldest(0));
      return undefined;
    } catch (error) {
      if (!(error instanceof SegmentDamage)) throw error;
      return { file: error.segment.path, bytes: this.onDisk(() => error.segment.skipDamage()) };
    }
  }

  shortfalls(): Shortfall[] {
    return this.onDisk(() => this.state.shortfalls());
  }

  keepShortfall(shortfall: Shortfall): void {
    this.onDisk(() => this.state.keepShortfall(shortfall));
    this.state.sync().catch(() => {});
  }

  async close(): Promise<void> {
    await this.writer.close();
    await this.state.sync().catch(() => {});
    this.state.close();
    await this.databaseFile.close();
    try {
      this.segments.sweep();
    } catch {
      // It only tidies. Whatever is wrong with the folder is for its next shipper to say.
    }
  }

  private oldest(maxBytes: number): SpoolEntry[] {
    const older = this.database.oldest(maxBytes);
    return older.length > 0 ? older : this.segments.oldest(maxBytes);
  }

  private keepReserve(): void {
    const path = join(this.folder, RESERVE.file);
    if (statSync(path, { throwIfNoEntry: false })?.size !== RESERVE.bytes)
      writeFileSync(path, randomBytes(RESERVE.bytes));
  }

  private async storeNotes(entries: SpoolEntry[]): Promise<void> {
    const store = () => this.database.storeNotes(entries, (entry) => this.segments.isShipped(entry));
    await store().catch(() => {
      this.onDisk(() => rmSync(join(this.folder, RESERVE.file), { force: true }));
      return store();
    });
  }

  private takeRoom(bytes: number): void {
    if (bytes > this.room.bytes && performance.now() >= this.room.untilMs) {
      const free = this.maxBytes - this.backlog().bytes;
      const untilMs = bytes > free ? performance.now() + STAYS_FULL_MS : 0;
      this.room = { bytes: Math.min(free, Math.max(bytes, MEASURE_EVERY_BYTES)), untilMs };
    }
    if (bytes > this.room.bytes) {
      throw new Outage("spool-full", "The spool is full (TALLYHOUSE_SPOOL_MB), because the log is not taking events.");
    }
    this.room.bytes -= bytes;
  }

  private onDisk<T>(task: () => T): T {
    try {
      return task();
    } catch (error) {
      throw this.failure(error);
    }
  }

  private failure(cause: unknown): Error {
    if (cause instanceof TallyhouseError) return cause;
    return unavailable({ name: "The spool", address: this.folder, setting: "TALLYHOUSE_DATA_DIR" }, cause);
  }
}
