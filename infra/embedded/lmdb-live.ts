import type { Database, Key } from "lmdb";
import { compactJournal, isDueForCompaction, journalLines, readJournal } from "../../core/counts/row-journal.ts";
import type {
  EpochCells,
  LiveChanges,
  LiveFloor,
  LiveQuery,
  LiveState,
  LiveStore,
  LiveView,
} from "../../core/ports/live-store.ts";
import { LIVE_FORMAT } from "../../schemas/counts/live-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { LmdbFile } from "./lmdb-file.ts";
import { LmdbIndexes } from "./lmdb-indexes.ts";

const KEYS_PER_STEP = 5000;
/** In place of an epoch, for the entries that came with the floor. */
const AT_FLOOR = -1;

/** `idWindow.number` counts the windows of remembered ids. */
type StoredState = Omit<LiveState, "idMemory"> & { idWindow: { number: number }; idMemory?: string | undefined };
/** Partition, then epoch or window, then name. */
type EpochKey = [number, number, string];

export class LmdbLive implements LiveStore {
  private readonly file: LmdbFile;
  private readonly states: Database<StoredState, number>;
  private readonly rows: Database<string, EpochKey>;
  private readonly entries: Database<string, EpochKey>;
  private readonly ids: Database<string, EpochKey>;
  private readonly idFilters: Database<Buffer, [number, string]>;
  private readonly indexes: LmdbIndexes;

  constructor(file: LmdbFile) {
    this.file = file;
    this.states = file.table(`states.${LIVE_FORMAT}`, { encoding: "json" });
    this.rows = file.table(`rows.${LIVE_FORMAT}`, { encoding: "string" });
    this.entries = file.table(`entries.${LIVE_FORMAT}`, { encoding: "string" });
    this.ids = file.table(`ids.${LIVE_FORMAT}`, { encoding: "string" });
    this.idFilters = file.table(`id-filters.${LIVE_FORMAT}`, { encoding: "binary" });
    this.indexes = new LmdbIndexes(file);
  }

  async read(partition: number, query: LiveQuery): Promise<LiveView | undefined> {
    return this.file.read(() => this.view(partition, query));
  }

  async readMany(queries: Map<number, LiveQuery>): Promise<Map<number, LiveView>> {
    const views = this.file.read(() =>
      [...queries].map(([partition, query]) => [partition, this.view(partition, query)]),
    );
    return new Map(views.filter((pair): pair is [number, LiveView] => pair[1] !== undefined));
  }

  async start(partition: number, floor: LiveFloor, catchUpTo: Position): Promise<void> {
    await this.file.write(() => {
      if (this.states.doesExist(partition)) return;
      const { position } = floor;
      const idWindow = { number: 1, openedAt: 0, size: 0 };
      this.states.putSync(partition, {
        checkpoint: position,
        epochs: [position],
        floor: position,
        catchUpTo,
        asOf: 0,
        idWindow,
      });
      this.replaceFloorEntries(partition, floor);
    });
  }

  apply(partition: number, from: Position, changes: LiveChanges): Promise<boolean> {
    return this.file.write(() => {
      const state = this.states.get(partition);
      if (state?.checkpoint !== from) return false;
      if (changes.idMemory && changes.idMemory.before !== (state.idMemory ?? "")) return false;
      const epoch = state.epochs.at(-1) as Position;
      for (const [row, additions] of changes.rows) {
        const journal = (this.rows.get([partition, epoch, row]) ?? "") + journalLines(additions);
        this.rows.putSync(
          [partition, epoch, row],
          isDueForCompaction(row, journal) ? compactJournal(journal) : journal,
        );
      }
      for (const [name, value] of changes.entries) this.entries.putSync([partition, epoch, name], value);
      this.indexes.apply(partition, epoch, changes);
      const idWindow = this.rememberIds(partition, state.idWindow, changes);
      const { checkpoint, asOf } = changes;
      const epochs = changes.endsEpoch ? [...state.epochs, checkpoint] : state.epochs;
      const { after: idMemory = state.idMemory, addedFilter, removedFilters = [] } = changes.idMemory ?? {};
      for (const name of removedFilters) this.idFilters.removeSync([partition, name]);
      if (addedFilter) this.idFilters.putSync([partition, addedFilter.name], addedFilter.bytes);
      this.states.putSync(partition, { ...state, checkpoint, asOf, epochs, idWindow, idMemory });
      return true;
    });
  }

  async raiseFloor(partition: number, floor: LiveFloor): Promise<void> {
    await this.file.write(() => {
      const state = this.states.get(partition);
      const { position } = floor;
      if (!state || position <= state.floor) return;
      const epochs = [position, ...state.epochs.filter((epoch) => epoch > position)];
      this.states.putSync(partition, {
        ...state,
        floor: position,
        epochs,
        checkpoint: Math.max(state.checkpoint, position),
      });
      this.replaceFloorEntries(partition, floor);
    });
  }

  async forgetIds(partition: number, ids: string[]): Promise<void> {
    await this.file.write(() => {
      const newest = this.states.get(partition)?.idWindow.number ?? 0;
      for (const id of ids) for (const window of [newest, newest - 1]) this.ids.removeSync([partition, window, id]);
    });
  }

  async idFilter(partition: number, name: string): Promise<Buffer | undefined> {
    return this.file.read(() => this.idFilters.get([partition, name]));
  }

  olderIds(partition: number): AsyncIterable<[string, string][]> {
    const newest = this.file.read(() => this.states.get(partition))?.idWindow.number ?? 0;
    return this.pages(this.ids, partition, newest - 1);
  }

  async *rowNames(partition: number, epoch: Position): AsyncIterable<string[]> {
    for await (const page of this.pages(this.rows, partition, epoch)) yield page.map(([row]) => row);
  }

  async sweep(partition: number): Promise<void> {
    for (const table of [this.rows, this.entries, ...this.indexes.tables]) {
      const step = (): number => remove(table, partition, 0, this.states.get(partition)?.floor ?? 0, KEYS_PER_STEP);
      while ((await this.file.write(step)) > 0);
    }
  }

  private async *pages(table: Database<string, EpochKey>, partition: number, group: number) {
    for (let start: Key = [partition, group]; ; ) {
      const bounds = { start, exclusiveStart: true, end: [partition, group + 1], limit: KEYS_PER_STEP };
      const page: { key: EpochKey; value: string }[] = this.file.read(() => [...table.getRange(bounds)]);
      const last = page.at(-1);
      if (!last) return;
      yield page.map(({ key, value }): [string, string] => [key[2], value]);
      start = last.key;
    }
  }

  private view(partition: number, query: LiveQuery): LiveView | undefined {
    const stored = this.states.get(partition);
    if (!stored) return undefined;
    const { number: window, ...idWindow } = stored.idWindow;
    return {
      state: { ...stored, idWindow, idMemory: stored.idMemory ?? "" },
      rows: this.readRows(partition, stored.epochs, query.rows),
      entries: lookUp(this.entries, partition, [...stored.epochs.toReversed(), AT_FLOOR], query.entries),
      ids: lookUp(this.ids, partition, [window, window - 1], query.ids),
      ...this.indexes.read(partition, stored.epochs, query),
    };
  }

  private readRows(partition: number, epochs: Position[], rows: string[] = []): Map<string, EpochCells[]> {
    const found = new Map<string, EpochCells[]>();
    for (const row of rows) {
      const held = epochs.flatMap((epoch) => {
        const journal = this.rows.get([partition, epoch, row]);
        return journal === undefined ? [] : [{ epoch, cells: readJournal(journal) }];
      });
      if (held.length > 0) found.set(row, held);
    }
    return found;
  }

  private rememberIds(
    partition: number,
    before: StoredState["idWindow"],
    changes: LiveChanges,
  ): StoredState["idWindow"] {
    const openedAt = changes.openIdWindowAt;
    const window = openedAt === undefined ? { ...before } : { number: before.number + 1, openedAt, size: 0 };
    if (openedAt !== undefined) remove(this.ids, partition, 0, before.number);
    for (const [name, value] of changes.ids) {
      if (!this.ids.doesExist([partition, window.number, name])) window.size++;
      this.ids.putSync([partition, window.number, name], value);
    }
    return window;
  }

  private replaceFloorEntries(partition: number, { entries }: LiveFloor): void {
    remove(this.entries, partition, AT_FLOOR, AT_FLOOR + 1);
    for (const [name, value] of entries) this.entries.putSync([partition, AT_FLOOR, name], value);
  }
}

/** For each name, its value in the first of the groups that has one. */
function lookUp(table: Database<string, EpochKey>, partition: number, groups: number[], names: string[] = []) {
  const found = new Map<string, string>();
  for (const name of names) {
    for (const group of groups) {
      const value = table.get([partition, group, name]);
      if (value === undefined) continue;
      found.set(name, value);
      break;
    }
  }
  return found;
}

/** Removes the keys of the groups from `from` up to `to`, and says how many there were. */
function remove(table: Database, partition: number, from: number, to: number, limit?: number): number {
  const keys = [...table.getKeys({ start: [partition, from], end: [partition, to], limit })];
  for (const key of keys) table.removeSync(key);
  return keys.length;
}
