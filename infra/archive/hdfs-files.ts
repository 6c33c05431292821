import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import type { Readable } from "node:stream";
import pLimit from "p-limit";
import { z } from "zod";
import { DAY_MS } from "../../core/limits.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import type { ServerAddress } from "../server-address.ts";
import type { HdfsLocation } from "./archive-location.ts";
import { MAX_CONNECTIONS, withAttempts } from "./attempts.ts";
import type { FileState, LocalFile, RemoteFiles } from "./remote-files.ts";
import { type Entry, walkFolders } from "./walk-folders.ts";
import { unlessMissing, WebHdfsClient } from "./webhdfs-client.ts";

const DRAFTS = ".drafts";
/** A draft this old was left by a crash, and may hold a person who has since been erased. */
const ABANDONED_AFTER_MS = DAY_MS;

const ENTRY = z.object({
  pathSuffix: z.string(),
  type: z.string(),
  length: z.number(),
  fileId: z.number(),
  modificationTime: z.number(),
});
const STATUS = z.object({ FileStatus: ENTRY });
const PAGE = z.object({
  DirectoryListing: z.object({
    partialListing: z.object({ FileStatuses: z.object({ FileStatus: z.array(ENTRY) }) }),
    remainingEntries: z.number(),
  }),
});
const VERDICT = z.object({ boolean: z.boolean() });

/** Files on HDFS. One is visible there from its first byte, so it is written as a draft and then renamed. */
export class HdfsFiles implements RemoteFiles {
  readonly server: ServerAddress;
  private readonly client: WebHdfsClient;

  constructor(location: HdfsLocation) {
    this.server = { name: "The archive", address: location.address, setting: location.setting };
    this.client = new WebHdfsClient(location);
  }

  list(top: string, except?: KeyRange[]): Promise<string[]> {
    const inTurn = pLimit(MAX_CONNECTIONS);
    const entriesOf = async (folder: string): Promise<Entry[]> =>
      (await inTurn(() => this.entries(folder))).map(({ type, pathSuffix }) => ({
        name: pathSuffix,
        isFolder: type === "DIRECTORY",
      }));
    return walkFolders(entriesOf, top, except).finally(() => inTurn.clearQueue());
  }

  async stat(name: string): Promise<FileState | undefined> {
    const found = (await unlessMissing(this.client.call("GET", name, { op: "GETFILESTATUS" }, STATUS)))?.FileStatus;
    return found && { version: `${found.fileId} ${found.modificationTime}`, bytes: found.length };
  }

  read(name: string, signal: AbortSignal): Promise<Readable> {
    return this.client.read(name, signal);
  }

  create(name: string, file: LocalFile): Promise<string | undefined> {
    return this.publish(name, file, {});
  }

  async replace(name: string, file: LocalFile): Promise<void> {
    const version = await this.publish(name, file, { renameoptions: "OVERWRITE" });
    if (version === undefined) throw new Error(`${name} was not replaced, or was replaced again at once`);
  }

  async move(from: string, to: string): Promise<void> {
    await this.client.call("PUT", posix.dirname(to), { op: "MKDIRS" }, VERDICT);
    const rename = { op: "RENAME", destination: this.client.pathOf(to) };
    const isMoved = (await unlessMissing(this.client.call("PUT", from, rename, VERDICT)))?.boolean;
    if (!isMoved && (await this.stat(from))) throw new Error(`${from} could not be renamed to ${to}`);
  }

  async removeFolder(folder: string): Promise<void> {
    await this.client.call("DELETE", folder, { op: "DELETE", recursive: "true" }, VERDICT);
  }

  async remove(name: string): Promise<void> {
    await this.client.call("DELETE", name, { op: "DELETE" }, VERDICT);
  }

  close(): void {
    this.client.close();
  }

  /**
   * A rename's answer settles nothing. It is `false` for a taken name, for a missing folder, and for a draft that an
   * attempt whose reply was lost has already moved. A file keeps its version as it moves, so that is what is compared.
   */
  private async publish(name: string, file: LocalFile, options: Record<string, string>): Promise<string | undefined> {
    await this.removeAbandonedDrafts();
    await this.client.call("PUT", posix.dirname(name), { op: "MKDIRS" }, VERDICT);
    const drafts: string[] = [];
    try {
      const draft = await withAttempts(async (signal) => {
        // Each attempt has its own, since the one before may still be writing.
        const each = `${DRAFTS}/${randomUUID()}`;
        drafts.push(each);
        await this.client.write(each, file, signal);
        return each;
      }, file.bytes);
      const written = await this.stat(draft);
      if (written?.bytes !== file.bytes) throw new Error(`${name} did not arrive whole`);
      const rename = { op: "RENAME", destination: this.client.pathOf(name), ...options };
      await unlessMissing(this.client.call("PUT", draft, rename, z.unknown()));
      const shown = await this.stat(name);
      if (!shown) throw new Error(`${draft} could not be renamed to ${name}`);
      return shown.version === written.version ? shown.version : undefined;
    } finally {
      await Promise.allSettled(drafts.map((draft) => this.remove(draft)));
    }
  }

  private async removeAbandonedDrafts(): Promise<void> {
    for (const { pathSuffix, modificationTime } of await this.entries(DRAFTS)) {
      if (Date.now() - modificationTime > ABANDONED_AFTER_MS) await this.remove(`${DRAFTS}/${pathSuffix}`);
    }
  }

  private async entries(folder: string): Promise<z.infer<typeof ENTRY>[]> {
    const entries: z.infer<typeof ENTRY>[] = [];
    for (;;) {
      const last = entries.at(-1);
      const query = { op: "LISTSTATUS_BATCH", ...(last && { startAfter: last.pathSuffix }) };
      const page = (await unlessMissing(this.client.call("GET", folder, query, PAGE)))?.DirectoryListing;
      entries.push(...(page?.partialListing.FileStatuses.FileStatus ?? []));
      if (!page?.remainingEntries) return entries;
    }
  }
}
