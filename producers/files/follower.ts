import { type FileHandle, open } from "node:fs/promises";
import { resolve } from "node:path";
import { unlessMissing } from "../../core/errors.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { decodeFollowNote, followNote, followNoteKey } from "../../schemas/spool/spool-notes.ts";
import { type IngestCounts, type IngestOptions, type IngestPorts, ingest } from "./ingest.ts";
import { inodeOf, rotatedFiles, type SeenFile, see } from "./rotated-files.ts";
import { Tail } from "./tail.ts";

/** A server goes on writing to a rotated log until it is told to reopen. The file is closed after this long a silence. */
const ROTATED_QUIET_MS = 60_000;
/** One step reads this much of a file at most, so that a long backlog neither delays counting nor a stop. */
const MAX_STEP_BYTES = 16 * 1024 * 1024;

/**
 * Ingests a log and the files that it is rotated to. Rows are known by their content, so reading any of those again
 * repeats nothing. All that has to be remembered is which of them can still hold a row that was not read: those
 * modified since a time, which is noted in the spool.
 */
export class Follower {
  private readonly path: string;
  private readonly notedAs: string;
  private readonly ports: IngestPorts;
  private readonly optionsFor: (path: string) => IngestOptions;
  private readonly counts: IngestCounts;
  /** By inode, oldest first. */
  private readonly open = new Map<string, { tail: Tail; grewAt: number }>();
  /** The files that were read to their end, as they were then. */
  private finished = new Set<string>();
  private since: number | undefined;

  constructor(path: string, ports: IngestPorts, optionsFor: (path: string) => IngestOptions, counts: IngestCounts) {
    this.path = resolve(path);
    this.notedAs = storedName(ports.workspace, this.path);
    this.ports = ports;
    this.optionsFor = optionsFor;
    this.counts = counts;
  }

  /** Ingests what has been written since the last step. True if there may be more already. */
  async step(): Promise<boolean> {
    this.since ??= await this.notedSince();
    // The log first: a copy that the listing misses is made later, and so is no older than this.
    const current = await see(this.path);
    if (this.since === undefined && current) await this.note(current.modifiedAt);
    const { files, isWhole } = await rotatedFiles(this.path);
    const unread = files.filter(({ modifiedAt }) => modifiedAt >= (this.since ?? Number.POSITIVE_INFINITY));
    this.finished = new Set(unread.map(versionOf).filter((version) => this.finished.has(version)));

    let isSettled = isWhole;
    for (const file of current ? [...unread, current] : unread) isSettled = (await this.pickUp(file)) && isSettled;
    const hasMore = await this.readOpenFiles(current, unread);
    const onlyCurrentIsOpen = current && this.open.size === 1 && this.open.has(current.inode);
    const hasRotated = this.finished.size > 0;
    if (isSettled && onlyCurrentIsOpen && hasRotated && current.modifiedAt > (this.since ?? 0)) {
      await this.note(current.modifiedAt);
    }
    return hasMore;
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.values()].map(({ tail }) => tail.close()));
  }

  /** False if the file has moved since it was seen. */
  private async pickUp(seen: SeenFile): Promise<boolean> {
    if (this.open.has(seen.inode) || this.finished.has(versionOf(seen))) return true;
    const file = await unlessMissing(open(seen.path));
    if (!file || inodeOf(await file.stat({ bigint: true })) !== seen.inode) {
      await file?.close();
      return false;
    }
    if (seen.path.endsWith(".gz")) await this.ingestPacked(file, seen).finally(() => file.close());
    else {
      const tail = new Tail(file, this.ports, this.optionsFor(seen.path), this.counts);
      this.open.set(seen.inode, { tail, grewAt: this.ports.now() });
    }
    return true;
  }

  /** Until its plain form has been removed, it may be half written, and that has all of its rows. */
  private async ingestPacked(file: FileHandle, seen: SeenFile): Promise<void> {
    if (await see(seen.path.slice(0, -".gz".length))) return;
    const bytes = file.createReadStream({ autoClose: false });
    await ingest(this.ports, { ...this.optionsFor(seen.path), bytes }, this.counts);
    this.finished.add(versionOf(seen));
  }

  private async readOpenFiles(current: SeenFile | undefined, rotated: SeenFile[]): Promise<boolean> {
    for (const [inode, held] of this.open) {
      const bytes = await held.tail.read(MAX_STEP_BYTES);
      if (bytes > 0) held.grewAt = this.ports.now();
      if (bytes >= MAX_STEP_BYTES) return true;
      if (inode === current?.inode || this.ports.now() - held.grewAt < ROTATED_QUIET_MS) continue;
      await held.tail.finish();
      await held.tail.close();
      this.open.delete(inode);
      for (const file of rotated) if (file.inode === inode) this.finished.add(versionOf(file));
    }
    return false;
  }

  private async notedSince(): Promise<number | undefined> {
    await this.ports.shipper.drain();
    return decodeFollowNote(this.ports.spool.note(followNoteKey(this.notedAs)));
  }

  private async note(since: number): Promise<void> {
    await this.ports.producer.appendAll([], new Map([followNote(this.notedAs, since)]));
    await this.ports.shipper.drain();
    this.since = since;
  }
}

const versionOf = ({ inode, size, modifiedAt }: SeenFile): string => `${inode} ${size} ${modifiedAt}`;
