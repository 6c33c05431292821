import type { HistoryRow } from "../../core/ports/history-store.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import { BULK_MS, COLUMN, FAMILY, putRows, READ_MS, rowsIn, toBase64 } from "./cells.ts";
import type { Gateway, Gateways } from "./gateways.ts";

/**
 * The gateway answers a region's failure as it does the end of a range: with a short page, or with none. So only rows
 * are believed, never their absence. A range has ended when the next row of the table is seen to lie beyond it.
 */

/** Sorts after every other key, so that the last range has a next row too. The first scan that needs it writes it. */
const LAST_ROW: HistoryRow = { key: "\u{10FFFF}end", stamp: 1, value: "" };
/** That bring neither a row nor the proof. A sound scan has one if a row is written or removed meanwhile. */
const MAX_FRUITLESS_READS = 3;

interface Scan {
  table: string;
  range: KeyRange;
  /** Rows in a page. */
  size: number;
  keysOnly: boolean;
}

export async function* scanPages(gateways: Gateways, scan: Scan): AsyncIterable<HistoryRow[]> {
  for (let { range } = scan; ; ) {
    const page = await gateways.use((gateway) => wholePage(gateway, { ...scan, range }));
    if (page.length > 0) yield page;
    if (page.length < scan.size) return;
    range = after(page, range);
  }
}

/** Short only if the range has ended. */
async function wholePage(gateway: Gateway, scan: Scan): Promise<HistoryRow[]> {
  const { table, range, size } = scan;
  let page: HistoryRow[] = [];
  for (let fruitless = 0; fruitless < MAX_FRUITLESS_READS; ) {
    const { rows, close } = await readScanner(gateway, {
      ...scan,
      range: after(page, range),
      size: size - page.length,
    });
    page = page.concat(rows);
    if (page.length >= size) return close().then(() => page);
    const [next] = await Promise.all([firstKeyFrom(gateway, table, after(page, range).from), close()]);
    if (next === undefined) await gateway.call(putRows(table, [LAST_ROW]));
    else if (Buffer.compare(Buffer.from(next), Buffer.from(range.to)) >= 0) return page;
    if (rows.length === 0) fruitless++;
  }
  throw gateway.failure(`a scan of ${table} stops short of its end, as it does when a region fails`);
}

/** What is left of the range. */
function after(rows: HistoryRow[], range: KeyRange): KeyRange {
  const last = rows.at(-1);
  return last ? { from: `${last.key}\0`, to: range.to } : range;
}

/** A scanner for each page: one that is left open while the caller works would outlive its lease. */
async function readScanner(gateway: Gateway, { table, range, size, keysOnly }: Scan) {
  const body = {
    startRow: toBase64(range.from),
    endRow: toBase64(range.to),
    column: [COLUMN],
    batch: size,
    caching: size,
    filter: keysOnly ? JSON.stringify({ type: "KeyOnlyFilter" }) : undefined,
  };
  const opened = await gateway.call({
    method: "PUT",
    path: `/${table}/scanner`,
    body,
    withinMs: READ_MS,
    expect: [201],
  });
  const path = `/${table}/scanner/${opened.location?.split("/").at(-1)}`;
  const reply = await gateway.call({ method: "GET", path, withinMs: BULK_MS, expect: [200, 204] });
  const close = () => gateway.call({ method: "DELETE", path, withinMs: READ_MS, expect: [200, 404, 410] });
  return { rows: rowsIn(gateway, reply), close };
}

/** A stateless scan takes one call where a scanner takes three. It fetches ten rows at a time, too few for pages. */
async function firstKeyFrom(gateway: Gateway, table: string, startrow: string): Promise<string | undefined> {
  const query = new URLSearchParams({ startrow, limit: "1", column: `${FAMILY}:v`, filter: "KeyOnlyFilter()" });
  const reply = await gateway.call({ method: "GET", path: `/${table}/*?${query}`, withinMs: BULK_MS, expect: [200] });
  return rowsIn(gateway, reply)[0]?.key;
}
