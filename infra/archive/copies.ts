import { createHash, randomUUID } from "node:crypto";
import {
  createReadStream,
  createWriteStream,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { mkdir, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { sum } from "../../core/collections.ts";
import { unlessMissing } from "../../core/errors.ts";
import { DAY_MS, MINUTE_MS } from "../../core/limits.ts";
import type { FileState } from "./remote-files.ts";

/** No process evicts a copy with a lease this young. One that needs it for longer renews that. */
export const LEASE_MS = 10 * MINUTE_MS;
/** Long enough for the next nightly run. It is also how long a copy can outlast an erasure on another machine. */
export const KEEP_UNUSED_MS = 1.5 * DAY_MS;
const DRAFT = ".draft";
const LEASE = ".lease";

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 32);

/**
 * Local copies of remote files, in a folder that processes share. A copy is named by its file's URL and version, and
 * its modification time is when it was last needed. A process that may be reading it has an empty file beside it: a lease.
 */
export class Copies {
  private readonly folder: string;
  private readonly maxBytes: number;
  private readonly now: () => number;
  private readonly holder = randomUUID();
  private savedBytes = 0;

  constructor(folder: string, maxBytes: number, now: () => number) {
    this.folder = folder;
    this.maxBytes = maxBytes;
    this.now = now;
  }

  pathOf(url: string, version: string): string {
    return `${this.stemOf(url)}${digest(version)}`;
  }

  /** Every copy of a file, whatever its version. */
  async pathsOf(url: string): Promise<string[]> {
    const stem = this.stemOf(url);
    const names = (await unlessMissing(readdir(dirname(stem)))) ?? [];
    return names
      .filter((name) => name.startsWith(basename(stem)) && !name.endsWith(DRAFT) && !name.endsWith(LEASE))
      .map((name) => join(dirname(stem), name));
  }

  /** These two do not wait, so that they take effect in the order of their calls. */
  lease(url: string): void {
    const path = this.leaseOf(url);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
    utimesSync(path, this.now() / 1000, this.now() / 1000);
  }

  endLease(url: string): void {
    rmSync(this.leaseOf(url), { force: true });
  }

  /** For a file that is still in use. */
  async renew(url: string): Promise<void> {
    this.lease(url);
    for (const path of await this.pathsOf(url)) await this.touch(path);
  }

  /** Enough has been saved since the last sweep. */
  get isDueForSweep(): boolean {
    return this.savedBytes > this.maxBytes / 8;
  }

  /** Whether the copy is there and whole. */
  async claim(path: string, { bytes }: FileState): Promise<boolean> {
    await this.touch(path);
    return (await unlessMissing(stat(path)))?.size === bytes;
  }

  private async touch(path: string): Promise<void> {
    await unlessMissing(utimes(path, this.now() / 1000, this.now() / 1000));
  }

  async save(path: string, bytes: number, open: () => Promise<Readable>): Promise<void> {
    const draft = `${path}.${randomUUID()}${DRAFT}`;
    await mkdir(dirname(path), { recursive: true });
    try {
      await pipeline(await open(), createWriteStream(draft, { flush: true }));
      if ((await stat(draft)).size !== bytes) throw new Error("a file changed, or was cut short, while it was read");
      await this.touch(draft);
      await rename(draft, path);
      this.savedBytes += bytes;
    } finally {
      await rm(draft, { force: true });
    }
  }

  /** The old content goes at once, and a query that has the path still finds a file, as it would in a folder. */
  async overwrite(paths: string[], source: string, bytes: number): Promise<void> {
    for (const path of paths) await this.save(path, bytes, async () => createReadStream(source));
  }

  async remove(url: string): Promise<void> {
    for (const path of await this.pathsOf(url)) await rm(path, { force: true });
  }

  /** Evicts what is long unused, and then the least recently used down to the limit, but nothing under a lease. */
  async sweep(): Promise<void> {
    this.savedBytes = 0;
    const copies: { path: string; size: number; mtimeMs: number }[] = [];
    for (const name of (await unlessMissing(readdir(this.folder, { recursive: true }))) ?? []) {
      const path = join(this.folder, name);
      const found = await unlessMissing(stat(path));
      if (found?.isFile()) copies.push({ path, size: found.size, mtimeMs: found.mtimeMs });
    }
    let excess = sum(copies.map(({ size }) => size)) - this.maxBytes;
    for (const { path, size, mtimeMs } of copies.sort((a, b) => a.mtimeMs - b.mtimeMs)) {
      if (path.endsWith(DRAFT) || path.endsWith(LEASE)) {
        if (this.isYoung(path)) continue;
        rmSync(path, { force: true });
        excess -= size;
      } else if ((excess > 0 || this.now() - mtimeMs > KEEP_UNUSED_MS) && this.evict(path)) excess -= size;
    }
  }

  /** It is moved aside before the last look, so that a process which claims it meanwhile either is seen or misses it. */
  private evict(path: string): boolean {
    const aside = `${path}.${randomUUID()}${DRAFT}`;
    try {
      if (this.isLeased(path)) return false;
      renameSync(path, aside);
      const isClaimed = this.isLeased(path);
      if (isClaimed) renameSync(aside, path);
      else rmSync(aside);
      return !isClaimed;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return true;
      throw error;
    }
  }

  private isLeased(copy: string): boolean {
    const [folder, [key]] = [dirname(copy), basename(copy).split("-")];
    const leases = readdirSync(folder).filter((name) => name.startsWith(`${key}-`) && name.endsWith(LEASE));
    return leases.some((name) => this.isYoung(join(folder, name)));
  }

  private isYoung(path: string): boolean {
    return this.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < LEASE_MS;
  }

  private leaseOf(url: string): string {
    return `${this.stemOf(url)}${this.holder}${LEASE}`;
  }

  /** Spread over 256 folders, so that finding one file's copies reads few names. */
  private stemOf(url: string): string {
    const key = digest(url);
    return join(this.folder, key.slice(0, 2), `${key}-`);
  }
}
