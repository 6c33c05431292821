import { BOARD_SIZE, trimBoard } from "../../core/counts/boards.ts";
import { indexNames, outdatedNames } from "../../core/counts/member-index.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import { subjectOfRow } from "../../schemas/counts/rows.ts";
import { boardKey, rowKey } from "../../schemas/history-keys.ts";
import { CLEARED, decodeMemberState, encodeBoard, ifReadable, STAMP_ONLY } from "../../schemas/history-values.ts";
import type { Output } from "../job/history-rows.ts";
import type { Span } from "../job/span.ts";
import { HistoryWriter } from "./history-writer.ts";
import { CORRECTED, IS_MEMBER_ROW, IS_TOTALS_ROW, isDue, pagesOf, type ViewPorts } from "./made-rows.ts";

/** Per partition and run. Other subjects come back into the cache when they are next read. */
const MAX_WARMED_SUBJECTS = 2000;

export const rowAt = ({ partition, cut }: Span, name: string, value: string): HistoryRow => ({
  key: rowKey(partition, name),
  stamp: cut,
  value,
});

/** A member's row, with the names that list it and without those that listed what history `had`. */
export function memberRowsAt(span: Span, name: string, value: string, had = CLEARED): HistoryRow[] {
  const [before, after] = [ifReadable(() => decodeMemberState(had)), decodeMemberState(value)];
  return [
    ...indexNames(name, after).map((listing) => rowAt(span, listing, STAMP_ONLY)),
    ...outdatedNames(name, before, after).map((listing) => rowAt(span, listing, CLEARED)),
    rowAt(span, name, value),
  ];
}

export function boardAt({ partition, cut }: Span, name: string, leaders: Leader[]): HistoryRow {
  const scores = new Map(leaders.map(({ subject, score }) => [subject, score]));
  return { key: boardKey(partition, name), stamp: cut, value: encodeBoard(trimBoard({ scores, rest: 0 }, BOARD_SIZE)) };
}

/** Writes the rows that pass a condition, and the boards. No counter is read: the stamp guards each. */
export async function publishRows({ history }: ViewPorts, output: Output, where: string): Promise<void> {
  const { span, followsFloor } = output;
  const writer = new HistoryWriter(history);
  for await (const page of pagesOf(output, `${where} AND NOT ${IS_MEMBER_ROW}`, ["name", "value"])) {
    await writer.add(page.map(({ name, value }) => rowAt(span, name, value)));
  }
  for await (const page of pagesOf(output, `${where} AND ${IS_MEMBER_ROW}`)) {
    const unknown = followsFloor ? [] : page.filter(isDue);
    const stored =
      unknown.length > 0 ? await history.get(unknown.map(({ name }) => rowKey(span.partition, name))) : null;
    const had = (name: string, was: string): string => stored?.get(rowKey(span.partition, name))?.value ?? was;
    await writer.add(page.flatMap(({ name, value, was }) => memberRowsAt(span, name, value, had(name, was))));
  }
  for await (const page of boardsOf(output)) await writer.add(page.map((board) => boardAt(span, ...board)));
  await writer.end();
}

export interface Leader {
  subject: string;
  /** At the cut, and at the floor. */
  score: number;
  was: number;
  isCorrected: boolean;
}

/** Each board's name with its leaders. */
export async function* boardsOf({ session, boards }: Output): AsyncIterable<[string, Leader[]][]> {
  const sql = `
    SELECT name, to_json(list({subject: subject, score: score, was: was, "isCorrected": is_new IS TRUE} ORDER BY subject)) AS leaders
    FROM ${boards} LEFT JOIN ${CORRECTED} USING (subject) GROUP BY name ORDER BY name`;
  for await (const page of session.pages<{ name: string; leaders: string }>(sql)) {
    yield page.map(({ name, leaders }) => [name, JSON.parse(leaders)]);
  }
}

/** Some subjects whose totals have changed, and that readers have in the cache. */
export async function hotSubjects({ cache }: ViewPorts, output: Output): Promise<string[]> {
  const hot: string[] = [];
  for await (const page of pagesOf(output, `is_fresh AND ${IS_TOTALS_ROW}`, ["name"])) {
    const subjects = page.map(({ name }) => subjectOfRow(name));
    if (hot.length < MAX_WARMED_SUBJECTS) hot.push(...(await cache.peek(output.span.partition, subjects)).keys());
  }
  return hot.slice(0, MAX_WARMED_SUBJECTS);
}
