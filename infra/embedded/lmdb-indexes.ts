import type { Database } from "lmdb";
import { sortedByBytes } from "../../core/collections.ts";
import { trimBoard } from "../../core/counts/boards.ts";
import type { LiveChanges, LiveQuery, LiveView } from "../../core/ports/live-store.ts";
import { LIVE_FORMAT } from "../../schemas/counts/live-values.ts";
import type { Position } from "../../schemas/log/position.ts";
import type { LmdbFile } from "./lmdb-file.ts";

/** The embedded live store's sorted names and boards. Every key starts with a partition and an epoch. */
export class LmdbIndexes {
  private readonly sorted: Database<string, [number, Position, string]>;
  private readonly scores: Database<number, [number, Position, string, string]>;
  /** By board, negated score and subject. Only scores above zero are here. */
  private readonly ranks: Database<string, [number, Position, string, number, string]>;

  constructor(file: LmdbFile) {
    this.sorted = file.table(`sorted.${LIVE_FORMAT}`, { encoding: "string" });
    this.scores = file.table(`scores.${LIVE_FORMAT}`, { encoding: "ordered-binary" });
    this.ranks = file.table(`ranks.${LIVE_FORMAT}`, { encoding: "string" });
  }

  get tables(): Database[] {
    return [this.sorted, this.scores, this.ranks];
  }

  read(partition: number, epochs: Position[], { sorted, boards }: LiveQuery): Pick<LiveView, "sorted" | "boards"> {
    const namesIn = (epoch: Position): string[] => {
      if (!sorted) return [];
      const bounds = {
        start: [partition, epoch, sorted.from],
        end: [partition, epoch, sorted.to],
        limit: sorted.limit,
      };
      return [...this.sorted.getKeys(bounds)].map(([, , name]) => name);
    };
    const boardsIn = (epoch: Position): LiveView["boards"] =>
      boards?.names.map((name) => {
        const bounds = { start: [partition, epoch, name], end: [partition, epoch, name, 0], limit: boards.depth + 1 };
        const scores = new Map([...this.ranks.getKeys(bounds)].map(([, , , negated, subject]) => [subject, -negated]));
        return trimBoard({ scores, rest: 0 }, boards.depth);
      }) ?? [];
    return { sorted: sortedByBytes(epochs.flatMap(namesIn)).slice(0, sorted?.limit), boards: epochs.flatMap(boardsIn) };
  }

  /** Within the caller's transaction. */
  apply(partition: number, epoch: Position, { sorted, scores }: LiveChanges): void {
    for (const name of sorted?.removed ?? []) this.sorted.removeSync([partition, epoch, name]);
    for (const name of sorted?.added ?? []) this.sorted.putSync([partition, epoch, name], "");
    for (const [board, additions] of scores ?? []) {
      for (const [subject, count] of additions) {
        const before = this.scores.get([partition, epoch, board, subject]) ?? 0;
        this.scores.putSync([partition, epoch, board, subject], before + count);
        if (before > 0) this.ranks.removeSync([partition, epoch, board, -before, subject]);
        if (before + count > 0) this.ranks.putSync([partition, epoch, board, -before - count, subject], "");
      }
    }
  }
}
