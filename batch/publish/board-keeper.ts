import type { Calendar } from "../../core/calendar.ts";
import { BOARD_SIZE, scoresOf, trimBoard } from "../../core/counts/boards.ts";
import { floorProof } from "../../core/counts/floor.ts";
import { Halt } from "../../core/errors.ts";
import { readProved } from "../../core/history-proof.ts";
import type { HistoryRow, HistoryStore } from "../../core/ports/history-store.ts";
import type { Cells } from "../../schemas/counts/rows.ts";
import { boardKey } from "../../schemas/history-keys.ts";
import { type Board, decodeBoard, encodeBoard, ifReadable } from "../../schemas/history-values.ts";
import type { Span } from "../reconcile/survey.ts";
import { historyLost } from "./audit.ts";

interface Ports {
  history: HistoryStore;
  calendar: Calendar;
  now: () => number;
}

/** Carries a partition's boards to a run's cut: the stored scores, overruled by those of the rows that the run sees. */
export class BoardKeeper {
  private readonly ports: Ports;
  private readonly span: Span;
  private readonly boards = new Map<string, Board>();

  constructor(ports: Ports, span: Span) {
    this.ports = ports;
    this.span = span;
  }

  async add(rows: Map<string, Cells>): Promise<void> {
    const scored = [...scoresOf(rows, this.ports.calendar, this.ports.now())];
    const scores = new Map(scored.map(([name, fresh]) => [boardKey(this.span.partition, name), fresh]));
    await this.load([...scores.keys()].filter((key) => !this.boards.has(key)));
    for (const [key, fresh] of scores) {
      const { scores: known = [], rest = 0 } = this.boards.get(key) ?? {};
      this.boards.set(key, trimBoard({ scores: new Map([...known, ...fresh]), rest }, BOARD_SIZE));
    }
  }

  rows(): HistoryRow[] {
    return [...this.boards].map(([key, board]) => ({ key, stamp: this.span.cut, value: encodeBoard(board) }));
  }

  private async load(keys: string[]): Promise<void> {
    const { partition, floor, full } = this.span;
    if (full || keys.length === 0) return;
    const stored = await readProved(this.ports.history, keys, floorProof(partition, floor));
    if (!stored) throw historyLost(partition);
    for (const key of keys) {
      const row = stored.get(key);
      if (!row) continue;
      const board = ifReadable(() => decodeBoard(row.value));
      if (!board)
        throw new Halt("history-damaged", "A board in history is damaged. Run `tallyhouse reconcile --full`.");
      this.boards.set(key, board);
    }
  }
}
