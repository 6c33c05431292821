import { chunks, pushTo, sortedByBytes } from "../../core/collections.ts";
import { trimBoard } from "../../core/counts/boards.ts";
import { readJournal } from "../../core/counts/row-journal.ts";
import type { EpochCells, LiveQuery, LiveView } from "../../core/ports/live-store.ts";
import type { Position } from "../../schemas/log/position.ts";

/** Lua's JSON has no empty list, and gives `{}` for one. */
export type List<T> = T[] | Record<string, never>;
export const listOf = <T>(list: List<T>): T[] => (Array.isArray(list) ? list : []);

/** One partition of what `read.lua` answers. */
export interface ReadReply {
  state: [
    checkpoint: string,
    epochs: string,
    catchUpTo: string,
    asOf: string,
    idsOpenedAt: string,
    idMemory: string | false,
  ];
  idCount: number;
  rows: List<[row: string, epoch: string, journal: string]>;
  entries: List<[number, string]>;
  ids: List<[number, string]>;
  sorted: List<List<string>>;
  boards: List<List<string>>;
}

export function viewOf(reply: ReadReply, { entries = [], ids = [], sorted, boards }: LiveQuery): LiveView {
  const [checkpoint, starts, catchUpTo, asOf, idsOpenedAt, idMemory] = reply.state;
  const epochs = starts.split(",").map(Number);
  const found = new Map<string, EpochCells[]>();
  for (const [row, epoch, journal] of listOf(reply.rows)) {
    pushTo(found, row, { epoch: Number(epoch), cells: readJournal(journal) });
  }
  return {
    state: {
      checkpoint: Number(checkpoint),
      epochs,
      floor: epochs[0] as Position,
      catchUpTo: Number(catchUpTo),
      asOf: Number(asOf),
      idWindow: { openedAt: Number(idsOpenedAt), size: reply.idCount },
      idMemory: idMemory || "",
    },
    rows: found,
    entries: byName(entries, reply.entries),
    ids: byName(ids, reply.ids),
    sorted: sorted ? sortedByBytes(listOf(reply.sorted).flatMap(listOf)).slice(0, sorted.limit) : [],
    boards: listOf(reply.boards).map((flat) => {
      const scores = new Map([...chunks(listOf(flat), 2)].map(([subject = "", score]) => [subject, Number(score)]));
      return trimBoard({ scores, rest: 0 }, boards?.depth ?? 0);
    }),
  };
}

function byName(names: string[], found: List<[number, string]>): Map<string, string> {
  return new Map(listOf(found).map(([index, value]) => [names[index] as string, value]));
}
