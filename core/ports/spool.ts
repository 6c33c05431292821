import type { Shortfall } from "../../schemas/spool/spool-state.ts";

export interface AppendOptions {
  /** They are committed with the pack, and can be read once it is shipped. */
  notes?: Map<string, Buffer> | undefined;
  /** The last time that was given to a word which named none. */
  wordTime?: number | undefined;
  needsDisk?: boolean;
  /** Without `needsDisk`: called later if the disk turns out not to have taken it. */
  onSyncFailed?: () => void;
  /** It is refused only by a full disk. */
  ignoresLimit?: boolean;
}

export interface SpoolEntry {
  pack: Buffer;
  notes: Map<string, Buffer>;
  /** The file that has it, and where in that the next entry starts. */
  file: string;
  end: number;
}

/** What was waiting at one moment. */
export interface Backlog {
  bytes: number;
  /** Of those, now. */
  bytesLeft(): number;
}

export interface SpoolDamage {
  file: string;
  bytes: number;
}

/** A queue on local disk, shared by the processes of one data folder. */
export interface Spool {
  /**
   * Appends in one atomic step that survives the death of the process, and with `needsDisk` a loss of power too. Throws
   * the outage `spool-full` if there is no room.
   */
  append(pack: Buffer, options?: AppendOptions): Promise<void>;
  note(key: string): Buffer | undefined;
  wordTime(): number;

  backlog(): Backlog;
  /** Calls back when any process may have appended, until the function that it gives is called. It can miss an append. */
  watch(onAppend: () => void): () => void;
  /**
   * The oldest entries, in the order of appending, and at least one if there is one. None while another shipper's claim
   * runs. Throws the halt `spool-damaged` if the oldest cannot be read.
   */
  claim(shipper: number, maxBytes: number, forMs: number): Promise<SpoolEntry[]>;
  isClaimed(): boolean;
  /** For entries that the log has. Stores their notes, and ends this shipper's claim. */
  release(shipper: number, entries: SpoolEntry[]): Promise<void>;
  /** Ends the files that are being appended to, so that each is deleted as soon as all of it is shipped. */
  retire(): void;
  /** Gives up what `claim` halts at. */
  skipDamage(): SpoolDamage | undefined;

  /** Those of all processes, dead ones too. */
  shortfalls(): Shortfall[];
  /** Takes the place of the one with its id, and needs no free space. One with no clicks is forgotten. */
  keepShortfall(shortfall: Shortfall): void;
}
