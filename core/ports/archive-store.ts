import type { KeyRange } from "../../schemas/history-keys.ts";

/** The code of the outage for a file that the archive does not have. */
export const FILE_MISSING = "archive-file-missing";

/** Immutable files, named by paths with forward slashes. */
export interface ArchiveStore {
  /** The names of all files under a folder, in no order. Those in `except` cost no time. Their ends are ASCII, and no names. */
  list(folder: string, except?: KeyRange[]): Promise<string[]>;
  /** Makes a copy of a local file visible whole and durably, or returns false if the name is taken. */
  createIfAbsent(name: string, localFile: string): Promise<boolean>;
  /** Puts a local file under a name that may be taken, whole and durably. Only erasure changes records so. */
  replace(name: string, localFile: string): Promise<void>;
  /** A local path from which the file can be read, by a session that is running or starts within minutes. */
  localPath(name: string): Promise<string>;
  /** For each, one call of `localPath` has had its use. That frees the room of a local copy sooner than waiting does. */
  release(names: string[]): Promise<void>;
  /** Gives a file a name that no other has, durably. Does nothing if the file has gone. */
  move(from: string, to: string): Promise<void>;
  remove(name: string): Promise<void>;
  /** With all that is in it, hidden files too. */
  removeFolder(folder: string): Promise<void>;
}
