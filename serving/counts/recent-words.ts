import { sum } from "../../core/collections.ts";
import { floorProof } from "../../core/counts/floor.ts";
import { unlessOutage } from "../../core/errors.ts";
import { readProved } from "../../core/history-proof.ts";
import { MINUTE_MS } from "../../core/limits.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import { firstRows } from "../../core/read-rows.ts";
import { TextCache } from "../../core/text-cache.ts";
import { allSubjectsRange, rowOfSubjectsName } from "../../schemas/counts/member-index.ts";
import { rowKey, rowOfKey } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { FetchedRow, WantedRow } from "./history-fetcher.ts";

/** For the rows, and again for the listings. */
const MAX_BYTES = 16 * 1024 * 1024;
/** What an entry takes beyond its text. */
const OVERHEAD_BYTES = 150;
/** Listing a member's words costs about as much as this many pages, so it is not done for one who looks and leaves. */
const PAGES_BEFORE_LISTING = 8;
/** In each partition. The rows of a member with more are kept one by one, as they are asked for. */
const MAX_LISTED = 1000;
const MAX_LISTINGS_AT_ONCE = 2;
const RETRY_LISTING_MS = 10 * MINUTE_MS;

const NO_WORD: FetchedRow = { stamp: 0, value: CLEARED };

interface Member {
  /** The times that history was asked since the last listing. */
  pages: number;
  /** No listing begins before this. */
  listsFrom: number;
  /** By partition, every row of the member's that was on under a floor. */
  listings: Map<number, { floor: Position; rows: Set<string> }>;
}

/**
 * What this process has lately had of history's member rows, so that a viewer's next pages need no history. Like any copy,
 * one is exact until the floor passes the one that it was read under.
 */
export class RecentWords {
  private readonly history: HistoryStore;
  private readonly rows = new TextCache<FetchedRow & { floor: Position }>({ maxSize: MAX_BYTES });
  private readonly members = new TextCache<Member>({ maxSize: MAX_BYTES });
  private listings = 0;

  constructor(history: HistoryStore) {
    this.history = history;
  }

  /** A row that is off may be given as absent. */
  get(member: string, { partition, row, floor }: WantedRow): FetchedRow | undefined {
    const listing = this.members.get(member)?.listings.get(partition);
    if (listing && listing.floor >= floor && !listing.rows.has(row)) return NO_WORD;
    const kept = this.rows.get(row);
    return kept && kept.floor >= floor ? kept : undefined;
  }

  keep(row: string, { stamp, value }: FetchedRow, floor: Position): void {
    this.rows.set(row, { stamp, value, floor }, { size: row.length + value.length + OVERHEAD_BYTES });
  }

  /** For a page that had to ask history about the member. `floors` are live's, by partition. Nobody waits for this. */
  async noteMiss(name: string, floors: Map<number, Position>): Promise<void> {
    const member = this.members.get(name) ?? this.remember(name, { pages: 0, listings: new Map(), listsFrom: 0 });
    const isDue = ++member.pages >= PAGES_BEFORE_LISTING && performance.now() >= member.listsFrom;
    if (!isDue || this.listings >= MAX_LISTINGS_AT_ONCE) return;
    // It stands if the listing fails, or is too long.
    member.listsFrom = performance.now() + RETRY_LISTING_MS;
    this.listings++;
    try {
      for (const [partition, floor] of floors) {
        if ((member.listings.get(partition)?.floor ?? -1) >= floor) continue;
        const rows = await unlessOutage(this.list(name, partition, floor));
        if (!rows) return;
        member.listings.set(partition, { floor, rows });
        this.remember(name, member);
      }
      Object.assign(member, { pages: 0, listsFrom: 0 });
    } finally {
      this.listings--;
    }
  }

  private remember(name: string, member: Member): Member {
    const sizes = [...member.listings.values()].flatMap(({ rows }) =>
      ["", ...rows].map(({ length }) => length + OVERHEAD_BYTES),
    );
    // A cache takes no new size for a value that it has.
    this.members.delete(name);
    this.members.set(name, member, { size: sum(sizes) + name.length + 3 * OVERHEAD_BYTES });
    return member;
  }

  /** The index may name rows that are off by now, so each is read. That also proves that history had reached the floor. */
  private async list(member: string, partition: number, floor: Position): Promise<Set<string> | undefined> {
    const { from, to } = allSubjectsRange(member);
    const range = { from: rowKey(partition, from), to: rowKey(partition, to) };
    const names = await firstRows(this.history, range, MAX_LISTED);
    const rows = new Set(
      names.flatMap(({ key, value }) => (value === CLEARED ? [] : rowOfSubjectsName(rowOfKey(key)))),
    );
    if (names.length >= MAX_LISTED) return undefined;
    const keys = [...rows].map((row) => rowKey(partition, row));
    const stored = await readProved(this.history, keys, floorProof(partition, floor));
    for (const row of stored ? rows : []) this.keep(row, stored?.get(rowKey(partition, row)) ?? NO_WORD, floor);
    return stored && rows;
  }
}
