/** Immutable files, named by paths with forward slashes. */
export interface ArchiveStore {
  /** The names of all files under a folder, in no order. */
  list(folder: string): Promise<string[]>;
  /** Makes a copy of a local file visible whole and durably, or returns false if the name is taken. */
  createIfAbsent(name: string, localFile: string): Promise<boolean>;
  /** Puts a local file under a name that may be taken, whole and durably. Only erasure changes records so. */
  replace(name: string, localFile: string): Promise<void>;
  /** A local path from which the file can be read, by a session that is running or starts within minutes. */
  localPath(name: string): Promise<string>;
  remove(name: string): Promise<void>;
}
