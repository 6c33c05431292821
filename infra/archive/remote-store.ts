import { stat } from "node:fs/promises";
import pLimit from "p-limit";
import { Outage } from "../../core/errors.ts";
import { type ArchiveStore, FILE_MISSING } from "../../core/ports/archive-store.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import { unavailable } from "../server-address.ts";
import { MAX_CONNECTIONS, withAttempts } from "./attempts.ts";
import { Copies } from "./copies.ts";
import { Loans } from "./loans.ts";
import type { LocalFile, RemoteFiles } from "./remote-files.ts";

/** They share the line, and each must keep up the least speed that its deadline allows. */
const MAX_DOWNLOADS = 4;

export interface CopySettings {
  folder: string;
  maxBytes: number;
  now(): number;
  /** When the longest-running query of this process began, if any runs. */
  oldestQueryStart(): number | undefined;
}

/** An archive on a server. DuckDB reads local copies, and the server is asked at each use whether a copy is current. */
export class RemoteStore implements ArchiveStore {
  private readonly files: RemoteFiles;
  private readonly settings: CopySettings;
  private readonly copies: Copies;
  private readonly loans: Loans;
  private readonly lookUps = pLimit(MAX_CONNECTIONS);
  private readonly downloads = pLimit(MAX_DOWNLOADS);
  private fetchFailure: unknown;

  constructor(files: RemoteFiles, settings: CopySettings) {
    this.files = files;
    this.settings = settings;
    this.copies = new Copies(settings.folder, settings.maxBytes, settings.now);
    this.loans = new Loans(settings.now);
  }

  /** As in a folder, what starts with a dot is not part of the archive. */
  async list(folder: string, except?: KeyRange[]): Promise<string[]> {
    return (await this.orOutage(() => this.files.list(folder, except))).filter((name) => !name.includes("/."));
  }

  createIfAbsent(name: string, localFile: string): Promise<boolean> {
    return this.orOutage(async () => {
      const file = await measure(localFile);
      const version = await this.files.create(name, file);
      if (version === undefined) return false;
      await this.makeRoom();
      // Its writer reads it next, if only for the footer.
      await this.copies.overwrite([this.copies.pathOf(this.urlOf(name), version)], file.path, file.bytes);
      return true;
    });
  }

  replace(name: string, localFile: string): Promise<void> {
    return this.orOutage(async () => {
      const [file, older] = await Promise.all([measure(localFile), this.copies.pathsOf(this.urlOf(name))]);
      await this.files.replace(name, file);
      await this.copies.overwrite(older, file.path, file.bytes);
    });
  }

  localPath(name: string): Promise<string> {
    const failureBefore = this.fetchFailure;
    const fetchInTurn = async (): Promise<string | undefined> => {
      // Thousands may be waiting, and each would sit out its own deadlines.
      if (this.fetchFailure !== failureBefore) throw this.fetchFailure;
      return this.fetch(name).catch((error) => {
        this.fetchFailure = error;
        throw error;
      });
    };
    return this.loans.lend(name, async () => {
      const path = await this.orOutage(() => this.lookUps(fetchInTurn));
      return path ?? Promise.reject(new Outage(FILE_MISSING, `${this.files.server.address} has no file ${name}.`));
    });
  }

  release(names: string[]): Promise<void> {
    return this.orOutage(async () => {
      for (const name of names) if (this.loans.takeBack(name)) this.copies.endLease(this.urlOf(name));
    });
  }

  move(from: string, to: string): Promise<void> {
    return this.orOutage(async () => {
      await this.copies.remove(this.urlOf(from));
      await this.files.move(from, to);
    });
  }

  removeFolder(folder: string): Promise<void> {
    return this.orOutage(async () => {
      for (const name of await this.files.list(folder)) await this.copies.remove(this.urlOf(name));
      await this.files.removeFolder(folder);
    });
  }

  /** The copies go first: once the name is gone from the server, no repeat of an erasure would come back for them. */
  remove(name: string): Promise<void> {
    return this.orOutage(async () => {
      await this.copies.remove(this.urlOf(name));
      await this.files.remove(name);
    });
  }

  /** Renews the leases of this process, and evicts. To be called several times within a lease. */
  async tend(): Promise<void> {
    for (const name of this.loans.outstanding(this.settings.oldestQueryStart()))
      await this.copies.renew(this.urlOf(name));
    await this.copies.sweep();
  }

  /** Ends the leases of this process, and evicts. */
  async close(): Promise<void> {
    for (const name of this.loans.outstanding(0)) this.copies.endLease(this.urlOf(name));
    await this.copies.sweep();
  }

  private async fetch(name: string): Promise<string | undefined> {
    const url = this.urlOf(name);
    this.copies.lease(url);
    // Before the server is asked, so that none of these can be newer than its answer.
    const known = await this.copies.pathsOf(url);
    const state = await this.files.stat(name);
    if (!state) return undefined;
    const path = this.copies.pathOf(url, state.version);
    if (await this.copies.claim(path, state)) return path;
    await this.makeRoom();
    await this.downloads(() =>
      withAttempts((signal) => this.copies.save(path, state.bytes, () => this.files.read(name, signal)), state.bytes),
    );
    const older = known.filter((each) => each !== path);
    await this.copies.overwrite(older, path, state.bytes);
    return path;
  }

  private async makeRoom(): Promise<void> {
    if (this.copies.isDueForSweep) await this.copies.sweep();
  }

  private urlOf(name: string): string {
    return `${this.files.server.address}/${name}`;
  }

  private async orOutage<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      throw unavailable(this.files.server, error);
    }
  }
}

async function measure(path: string): Promise<LocalFile> {
  return { path, bytes: (await stat(path)).size };
}
