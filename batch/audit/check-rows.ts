import type { Difference } from "../../core/audit/runs.ts";
import { floorProof } from "../../core/counts/floor.ts";
import { indexNames } from "../../core/counts/member-index.ts";
import { epochsOf, isExactCopy, mergeRow, NO_ROW } from "../../core/counts/merge.ts";
import { isProved } from "../../core/history-proof.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { rowKind, type StampedCells, subjectOfRow, totalsRow } from "../../schemas/counts/rows.ts";
import { floorKey, rowKey } from "../../schemas/history-keys.ts";
import { CLEARED, decodeCells, decodeMemberState, ifReadable, STAMP_ONLY } from "../../schemas/history-values.ts";
import type { Output } from "../job/history-rows.ts";
import { firstDayOfTotals } from "../job/history-rows.ts";
import type { Span } from "../job/span.ts";
import {
  addUnmade,
  historyLost,
  IS_MEMBER_ROW,
  isDue,
  type MadeRow,
  namesInHistory,
  namesInLive,
  pagesOf,
  type ViewPorts,
} from "../publish/made-rows.ts";
import { memberRowsAt, rowAt } from "../publish/publish-rows.ts";
import { checkBoards } from "./check-boards.ts";
import { type Checked, cellDifferences, difference, liveAtCut } from "./differences.ts";

/** Sets all that is served of a job's rows against them. It changes nothing. */
export async function* checkRows(ports: ViewPorts, output: Output): AsyncIterable<Checked> {
  for await (const page of pagesOf(output, `NOT ${IS_MEMBER_ROW}`)) yield checkCounters(ports, output, page);
  for await (const page of pagesOf(output, IS_MEMBER_ROW)) yield checkMembers(ports, output.span, page);
  yield* checkBoards(ports, output);
}

/** For a job that has made every row: any other that a store has should be empty. */
export function addGhosts(ports: ViewPorts, output: Output): Promise<void> {
  async function* names(): AsyncIterable<string[]> {
    yield* namesInLive(ports, output.span);
    for await (const copies of ports.cache.scan(output.span.partition)) yield [...copies.keys()].map(totalsRow);
    yield* namesInHistory(ports, output.span);
  }
  return addUnmade(output, names());
}

/** Undefined if the row is damaged. */
export function storedCells(row: HistoryRow | undefined): StampedCells | undefined {
  return row ? ifReadable(() => ({ stamp: row.stamp, cells: decodeCells(row.value) })) : NO_ROW;
}

async function readStored({ history }: ViewPorts, { partition, floor, full }: Span, names: string[]) {
  const keys = names.map((name) => rowKey(partition, name));
  const stored = await history.get(keys, [floorKey(partition)]);
  if (!full && !isProved(stored, floorProof(partition, floor))) throw historyLost(partition);
  return (name: string): HistoryRow | undefined => stored.get(rowKey(partition, name));
}

async function checkCounters(ports: ViewPorts, { span, madeAt }: Output, page: MadeRow[]): Promise<Checked> {
  const names = page.map(({ name }) => name);
  // In the order of any read: live, then history.
  const view = await liveAtCut(ports, span, page);
  const subjects = names.filter((name) => rowKind(name) === "totals").map(subjectOfRow);
  const cached = await ports.cache.peek(span.partition, subjects);
  const storedAs = await readStored(ports, span, names);

  const firstDay = firstDayOfTotals(ports.calendar, madeAt);
  const checked: Checked = { differences: [], repairs: [], liveCompared: view !== undefined };
  for (const row of page) {
    const { name, value } = row;
    if (row.isCorrected || (storedAs(name)?.stamp ?? 0) > span.cut) continue;
    const [stored, correct] = [storedCells(storedAs(name)), decodeCells(value)];
    const compare = (base: StampedCells | undefined): Difference[] | undefined => {
      if (!base || base.stamp > span.cut || (isDue(row) && !view)) return undefined;
      const found = cellDifferences(name, mergeRow(base, view && epochsOf(view, name)), correct, firstDay);
      return found.length > 0 ? found : undefined;
    };
    const copy = rowKind(name) === "totals" ? cached.get(subjectOfRow(name)) : undefined;
    // A run that has died may have written over drift that it had not looked for yet.
    const isOverwritten =
      stored && stored.stamp > span.floor && rowKind(name) !== "totals" && view?.state.floor === span.floor;
    const found = stored
      ? (compare(stored) ??
        compare(view && isExactCopy(copy, view) ? copy : undefined) ??
        compare(isOverwritten ? { stamp: span.floor, cells: decodeCells(row.was) } : undefined))
      : [difference(name, "", "unreadable", value)];
    checked.differences.push(...(found ?? []));
    const isStored = stored && cellDifferences(name, stored.cells, correct, firstDay).length === 0;
    if (!isDue(row) && !isStored) checked.repairs.push(rowAt(span, name, value));
  }
  return checked;
}

/** A member with a new word is written anyway, and shows in its subject's total if live has it wrong. */
async function checkMembers(ports: ViewPorts, span: Span, page: MadeRow[]): Promise<Checked> {
  const settled = page
    .filter(({ isFresh, isCorrected }) => !isFresh && !isCorrected)
    .map((row) => ({ ...row, listings: indexNames(row.name, decodeMemberState(row.value)) }));
  const storedAs = await readStored(
    ports,
    span,
    settled.flatMap(({ name, listings }) => [name, ...listings]),
  );
  const checked: Checked = { differences: [], repairs: [] };
  for (const { name, value, listings } of settled) {
    const { stamp = 0, value: served = CLEARED } = storedAs(name) ?? {};
    if (stamp > span.cut) continue;
    const isListed = (row: HistoryRow | undefined) => row && (row.stamp > span.cut || row.value === STAMP_ONLY);
    const unlisted = listings.filter((listing) => !isListed(storedAs(listing)));
    if (served !== value) checked.differences.push(difference(name, "", served, value));
    else checked.differences.push(...unlisted.map((listing) => difference(listing, "", "not listed", "listed")));
    if (served !== value || unlisted.length > 0) checked.repairs.push(...memberRowsAt(span, name, value, served));
  }
  return checked;
}
