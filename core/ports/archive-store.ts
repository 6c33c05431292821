/** Immutable files, named by paths with forward slashes. */
export interface ArchiveStore {
  /** The names of all files under a folder, in no order. */
  list(folder: string): Promise<string[]>;
  /** Makes a copy of a local file visible whole and durably, or returns false if the name is taken. */
  createIfAbsent(name: string, localFile: string): Promise<boolean>;
  /** A local path from which the file can be read. */
  localPath(name: string): Promise<string>;
  remove(name: string): Promise<void>;
}
