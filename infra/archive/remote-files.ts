import type { Readable } from "node:stream";
import type { ArchiveStore } from "../../core/ports/archive-store.ts";
import type { ServerAddress } from "../server-address.ts";

export interface FileState {
  /** Differs whenever the name has been given to another file. */
  version: string;
  bytes: number;
}

export interface LocalFile {
  path: string;
  bytes: number;
}

/** What a server must do to hold an archive. Each call has a deadline, and may throw anything. */
export interface RemoteFiles extends Pick<ArchiveStore, "list" | "move" | "remove" | "removeFolder"> {
  server: ServerAddress;
  stat(name: string): Promise<FileState | undefined>;
  /** The caller sets the deadline, since it is the one that takes the bytes. */
  read(name: string, signal: AbortSignal): Promise<Readable>;
  /** Gives the new file's version, or undefined if another has the name. */
  create(name: string, file: LocalFile): Promise<string | undefined>;
  replace(name: string, file: LocalFile): Promise<void>;
  close(): void;
}
