import { unlessOutage } from "../../core/errors.ts";
import type { HistoryRow } from "../../core/ports/history-store.ts";
import type { KeyRange } from "../../schemas/history-keys.ts";
import { BULK_MS, COLUMN, FAMILY, putRows, READ_MS, rowsIn, toBase64 } from "./cells.ts";
import type { Gateway, Gateways } from "./gateways.ts";
import { provedPages, type Scanner } from "./proved-pages.ts";

interface Scan {
  table: string;
  range: KeyRange;
  /** Rows in a page. */
  size: number;
  keysOnly: boolean;
}

export function scanPages(gateways: Gateways, scan: Scan): AsyncIterable<HistoryRow[]> {
  const { table } = scan;
  const scannerOn = (gateway: Gateway): Scanner => ({
    async firstRows(range, size) {
      const { rows, close } = await readScanner(gateway, { ...scan, range, size });
      // Nobody waits for it: the gateway ends a scanner that is left open.
      void unlessOutage(close());
      return rows;
    },
    firstKeyFrom: (key) => firstKeyFrom(gateway, table, key),
    put: (row) => gateway.call(putRows(table, [row])),
    stoppedShort: () => gateway.failure(`a scan of ${table} stops short of its end, as it does when a region fails`),
  });
  return provedPages((read) => gateways.use((gateway) => read(scannerOn(gateway))), scan.range, scan.size);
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
