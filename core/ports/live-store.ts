import type { Cells } from "../../schemas/counts/rows.ts";
import type { Board } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";

export interface LiveState {
  /** Every record before it has been applied, or is in history. */
  checkpoint: Position;
  /** Where each epoch starts, oldest first. The first is the floor; the last is being written. */
  epochs: Position[];
  floor: Position;
  /** Where the log ended when this state was started. */
  catchUpTo: Position;
  /** Everything that reached the log before this time has been applied. */
  asOf: number;
  /** The newer of the two windows of remembered ids. */
  idWindow: { openedAt: number; size: number };
  /** The text that was last applied, or an empty one. No floor changes it. */
  idMemory: string;
}

export interface LiveQuery {
  /** Each name once. */
  rows?: string[];
  entries?: string[];
  ids?: string[];
  /** `to` is exclusive. */
  sorted?: { from: string; to: string; limit: number };
  boards?: { names: string[]; depth: number };
}

export interface EpochCells {
  epoch: Position;
  /** A day row's are in log order, and may have had the day's cap applied. */
  cells: Cells;
}

/** One consistent view of a partition. Whatever was not found is left out. */
export interface LiveView {
  state: LiveState;
  /** Oldest epoch first. */
  rows: Map<string, EpochCells[]>;
  /** From the newest epoch that has the entry, or else from the floor. */
  entries: Map<string, string>;
  ids: Map<string, string>;
  /** The first names of the range in any epoch, in the order of their bytes. */
  sorted: string[];
  /** For each epoch and name, the best scores above zero. */
  boards: Board[];
}

export interface LiveChanges {
  checkpoint: Position;
  asOf: number;
  /** Added to the cells of the last epoch. */
  rows: Map<string, Cells>;
  /** Set in the last epoch. */
  entries: Map<string, string>;
  ids: Map<string, string>;
  /** In the last epoch, the removals first. */
  sorted?: { removed: string[]; added: string[] };
  /** By board and subject, added to those of the last epoch. A quarter hour's board may go once it is out of use. */
  scores?: Map<string, Cells>;
  /** Before `ids` are set, forgets the older window of ids and opens a new one at this time. */
  openIdWindowAt?: number | undefined;
  idMemory?: IdMemoryChange;
  /** After the changes, starts a new epoch at the checkpoint. */
  endsEpoch: boolean;
}

export interface IdMemoryChange {
  /** Nothing is applied unless this is the stored text. */
  before: string;
  after: string;
  addedFilter?: { name: string; bytes: Buffer } | undefined;
  removedFilters: string[];
}

export interface LiveFloor {
  position: Position;
  entries: Map<string, string>;
}

/** Recent counts by partition and epoch. Each call but the last three is one atomic step. */
export interface LiveStore {
  /** Undefined if the partition has no state. */
  read(partition: number, query: LiveQuery): Promise<LiveView | undefined>;
  /** As `read` for each, in one exchange. Partitions with no state are left out. */
  readMany(queries: Map<number, LiveQuery>): Promise<Map<number, LiveView>>;
  /** Gives an empty partition its first state. Does nothing to any other. */
  start(partition: number, floor: LiveFloor, catchUpTo: Position): Promise<void>;
  /** Applies all of the changes if the stored checkpoint is `from`, and otherwise none. */
  apply(partition: number, from: Position, changes: LiveChanges): Promise<boolean>;
  /** Retires the epochs below the floor and lifts a checkpoint that is below it. Never lowers, never starts. */
  raiseFloor(partition: number, floor: LiveFloor): Promise<void>;
  forgetIds(partition: number, ids: string[]): Promise<void>;
  idFilter(partition: number, name: string): Promise<Buffer | undefined>;
  /** The names and values in the older window of ids, in pages. A name may come twice. */
  olderIds(partition: number): AsyncIterable<[name: string, value: string][]>;
  /** The rows that an epoch has changed, in pages. A name may come twice. */
  rowNames(partition: number, epoch: Position): AsyncIterable<string[]>;
  /** Frees the space of retired epochs, in short steps. */
  sweep(partition: number): Promise<void>;
}
