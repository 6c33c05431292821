import type { Calendar } from "../../core/calendar.ts";
import { Outage } from "../../core/errors.ts";
import type { HistoryCache } from "../../core/ports/history-cache.ts";
import type { HistoryStore } from "../../core/ports/history-store.ts";
import type { LiveStore } from "../../core/ports/live-store.ts";
import { rowKind } from "../../schemas/counts/rows.ts";
import { partitionRows, rowOfKey } from "../../schemas/history-keys.ts";
import { CLEARED } from "../../schemas/history-values.ts";
import type { Output } from "../job/history-rows.ts";
import type { Span } from "../job/span.ts";
import { literal } from "../sql/sql-text.ts";

/** What a job has made, as this process reads it. */

export interface ViewPorts {
  live: LiveStore;
  history: HistoryStore;
  cache: HistoryCache;
  calendar: Calendar;
}

export interface MadeRow {
  name: string;
  /** At the cut, and at the floor. */
  value: string;
  was: string;
  /** A record above the floor has a part in it. */
  isFresh: boolean;
  /** Its subject was counted from scratch. */
  isRecounted: boolean;
  /** Its subject has a correction above the floor. What that changes was asked for, and is no drift. */
  isCorrected: boolean;
}

const COLUMNS: Record<keyof MadeRow, string> = {
  name: "name",
  value: `coalesce(value, ${literal(CLEARED)})`,
  was: `coalesce(was, ${literal(CLEARED)})`,
  isFresh: "is_fresh",
  isRecounted: "is_new IS NOT NULL",
  isCorrected: "is_new IS TRUE",
};

/** These are written even if their values come out the same, or a slower run could publish those of an earlier cut. */
export const IS_DUE = `(${COLUMNS.isFresh} OR ${COLUMNS.isRecounted})`;
export const isDue = ({ isFresh, isRecounted }: MadeRow): boolean => isFresh || isRecounted;
export const IS_MEMBER_ROW = "split_part(name, chr(9), 2) = 'M'";
export const IS_TOTALS_ROW = "split_part(name, chr(9), 2) = 'T'";

export const CORRECTED = "(SELECT subject, bool_or(is_new) AS is_new FROM corrected GROUP BY subject)";

export function pagesOf<Column extends keyof MadeRow = keyof MadeRow>(
  { session, rows }: Pick<Output, "session" | "rows">,
  where = "true",
  columns = Object.keys(COLUMNS) as Column[],
): AsyncIterable<Pick<MadeRow, Column>[]> {
  return session.pages(`
    SELECT ${columns.map((column) => `${COLUMNS[column]} AS "${column}"`).join(", ")}
    FROM ${rows} LEFT JOIN ${CORRECTED} ON subject = split_part(name, chr(9), 1) WHERE ${where}`);
}

/** Adds to a table of rows, as empty ones, those of `names` that the job has not made. */
export async function addUnmade({ session, rows }: Output, names: AsyncIterable<string[]>, into = rows): Promise<void> {
  async function* asRows(): AsyncIterable<string[][]> {
    for await (const page of names) yield page.map((name) => [name]);
  }
  await session.load("held", ["name"], asRows());
  await session.run(`
    INSERT INTO ${into} SELECT DISTINCT name, NULL, NULL, false FROM held ANTI JOIN ${rows} USING (name);
    DROP TABLE held`);
}

export async function* namesInLive({ live }: ViewPorts, { partition, cut }: Span): AsyncIterable<string[]> {
  for (const epoch of (await live.read(partition, {}))?.state.epochs ?? []) {
    if (epoch < cut) yield* live.rowNames(partition, epoch);
  }
}

export async function* namesInHistory({ history }: ViewPorts, { partition }: Span): AsyncIterable<string[]> {
  for await (const keys of history.keys(partitionRows(partition))) {
    yield keys.map(rowOfKey).filter((row) => rowKind(row) !== "unknown");
  }
}

export function historyLost(partition: number): Outage {
  return new Outage("history-missing", `History lost partition ${partition} during the run. Run it again.`);
}
