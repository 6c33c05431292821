import { stat } from "node:fs/promises";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { messageOf, Outage } from "../../core/errors.ts";
import { MINUTE_MS } from "../../core/limits.ts";
import { type ArchiveStore, FILE_MISSING } from "../../core/ports/archive-store.ts";
import { CHECKSUMS_FOLDER, checksumName, fileOfChecksum } from "../../schemas/archive-layout.ts";
import { type Inspected, inspect, sha256Of } from "./checksums.ts";

const MAX_FILES_AT_ONCE = 4;
const MAX_REMEMBERED_FILES = 100_000;
/** A disk can change a file's bytes and leave its times alone, so no finding is kept for long. */
const REMEMBER_MS = 10 * MINUTE_MS;

/** A raw file carries its own checksum. That of a derived one is given. */
export interface Stored {
  name: string;
  sha256?: string | undefined;
}

/** An `unproved` file is one of an earlier release that has not got its checksum yet. */
export type Checked = { name: string; path: string } & (
  | { state: "sound" | "damaged" }
  | { state: "unproved"; sha256: string }
);

/** Sets the archive's files against their checksums. One run asks for the same file many times, and it is read once. */
export class FileChecker {
  private readonly store: ArchiveStore;
  private readonly limit = pLimit(MAX_FILES_AT_ONCE);
  private readonly findings = new LRUCache<string, Inspected>({ max: MAX_REMEMBERED_FILES, ttl: REMEMBER_MS });

  constructor(store: ArchiveStore) {
    this.store = store;
  }

  /** In the order given. */
  async check(files: Stored[]): Promise<Checked[]> {
    const found = await Promise.all(files.map((file) => this.find(file)));
    const hasUnsealed = found.some(({ inspected }) => inspected.kind === "unsealed");
    const recorded = new Set(hasUnsealed ? await this.store.list(CHECKSUMS_FOLDER) : []);
    const proved = new Set([...recorded].map(fileOfChecksum));
    return found.map(({ name, path, inspected }) => {
      if (inspected.kind !== "unsealed") return { name, path, state: inspected.kind };
      if (!proved.has(name)) return { name, path, state: "unproved", sha256: inspected.sha256 };
      return { name, path, state: recorded.has(checksumName(name, inspected.sha256)) ? "sound" : "damaged" };
    });
  }

  /** A derived file that has gone is as good as damaged: either way it is made again. */
  private async find(file: Stored): Promise<{ name: string; path: string; inspected: Inspected }> {
    const { name, sha256 } = file;
    try {
      const path = await this.store.localPath(name);
      return { name, path, inspected: await this.limit(() => this.inspect(file, path)) };
    } catch (error) {
      if (sha256 && error instanceof Outage && error.code === FILE_MISSING)
        return { name, path: "", inspected: { kind: "damaged" } };
      throw error;
    }
  }

  private async inspect({ name, sha256 }: Stored, path: string): Promise<Inspected> {
    try {
      const { ino, size, ctimeNs } = await stat(path, { bigint: true });
      const key = `${ino} ${size} ${ctimeNs} ${sha256} ${path}`;
      const inspected = this.findings.get(key) ?? (await (sha256 ? compare(path, sha256) : inspect(path)));
      if (!this.findings.has(key)) this.findings.set(key, inspected);
      return inspected;
    } catch (cause) {
      if (!(cause instanceof Error && "syscall" in cause)) throw cause;
      const code = (cause as NodeJS.ErrnoException).code === "ENOENT" ? FILE_MISSING : "archive-unreadable";
      throw new Outage(code, `${name} in the archive cannot be read: ${messageOf(cause)}`, { cause });
    }
  }
}

const compare = async (path: string, sha256: string): Promise<Inspected> => ({
  kind: (await sha256Of(path)) === sha256 ? "sound" : "damaged",
});
