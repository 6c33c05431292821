export interface SpoolEntry {
  /** Rises in the order of appending. */
  index: number;
  pack: Buffer;
}

/** A queue on local disk, shared by the processes of one data folder. */
export interface Spool {
  /**
   * Appends a pack and stores notes in one atomic step that survives the death of the process, and with `needsDisk` a
   * loss of power too. Calls take effect in the order made. Gives the entry's index, or throws the outage `spool-full`.
   */
  append(pack: Buffer, notes?: Map<string, Buffer>, needsDisk?: boolean): Promise<number>;
  note(key: string): Buffer | undefined;
  /** The oldest entries, at least one if there is one. Undefined while another shipper's claim runs. */
  claim(shipper: string, maxBytes: number, forMs: number): Promise<SpoolEntry[]>;
  /** Removes the entries up to and including `throughIndex`, and ends this shipper's claim. */
  release(shipper: string, throughIndex: number): Promise<void>;
  /** `firstIndex` is the oldest entry, and equals `nextIndex` when there is none. */
  depth(): { bytes: number; firstIndex: number; nextIndex: number };
}
