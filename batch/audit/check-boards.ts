import { type Difference, namesOfSubject } from "../../core/audit/runs.ts";
import { addDays, bucketOf } from "../../core/calendar.ts";
import { DAYS_IN_WEEK } from "../../core/counts/boards.ts";
import { HOUR_MS } from "../../core/limits.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { isBucketBoard, partsOfBoard } from "../../schemas/counts/rows.ts";
import { allBoardRows, boardKey, boardOfKey } from "../../schemas/history-keys.ts";
import { type Board, decodeBoard, ifReadable } from "../../schemas/history-values.ts";
import type { Output } from "../job/history-rows.ts";
import type { ViewPorts } from "../publish/made-rows.ts";
import { boardAt, boardsOf } from "../publish/publish-rows.ts";
import type { Checked } from "./differences.ts";

const NO_BOARD: Board = { scores: new Map(), rest: 0 };
const boardIn = (row: HistoryRow | undefined) => (row ? ifReadable(() => decodeBoard(row.value)) : NO_BOARD);

/** A board is right if no subject had more at the floor than it allows for. */
export async function* checkBoards({ history, calendar }: ViewPorts, output: Output): AsyncIterable<Checked> {
  const { span, madeAt } = output;
  const canBeAskedFor = (name: string): boolean =>
    isBucketBoard(name)
      ? Number(partsOfBoard(name).slot) >= bucketOf(madeAt - HOUR_MS)
      : partsOfBoard(name).slot > addDays(calendar.dayOf(madeAt), -DAYS_IN_WEEK);
  const made = new Set<string>();
  for await (const page of boardsOf(output)) {
    const stored = await history.get(page.map(([name]) => boardKey(span.partition, name)));
    const checked: Checked = { differences: [], repairs: [] };
    for (const [name, leaders] of page) {
      made.add(name);
      const row = stored.get(boardKey(span.partition, name));
      if (!canBeAskedFor(name) || (row?.stamp ?? 0) > span.floor) continue;
      const board = boardIn(row);
      const boundOf = (subject: string): number => board?.scores.get(subject) ?? board?.rest ?? 0;
      const missed = leaders.filter(({ subject, was, isCorrected }) => !isCorrected && was > boundOf(subject));
      if (board)
        checked.differences.push(...missed.map(({ subject, was }) => onBoard(name, subject, boundOf(subject), was)));
      else checked.differences.push(unreadable(name));
      if (!board || missed.length > 0) checked.repairs.push(boardAt(span, name, leaders));
    }
    yield checked;
  }
  for await (const page of span.full ? history.scan(allBoardRows(span.partition)) : []) {
    const damaged = page.filter((row) => !boardIn(row)).map(({ key }) => boardOfKey(key));
    const names = damaged.filter((name) => canBeAskedFor(name) && !made.has(name));
    yield { differences: names.map(unreadable), repairs: names.map((name) => boardAt(span, name, [])) };
  }
}

function onBoard(name: string, subject: string, served: number | string, correct: number | string): Difference {
  const { metric, slot } = partsOfBoard(name);
  return { ...namesOfSubject(subject), value: `top ${metric} ${slot}`, served, correct };
}

const unreadable = (name: string): Difference => onBoard(name, partsOfBoard(name).kind, "unreadable", "restored");
