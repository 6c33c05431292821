/** A store's file in the data folder, which other processes may have open. */
export interface StoreFile {
  readonly path: string;
  /** Overwrites what deleted rows have left in it, so that the text is only where a row has it. Writers wait meanwhile. */
  wipeRemains(text: string): Promise<void>;
}
