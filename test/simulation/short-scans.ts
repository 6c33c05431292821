import { Outage } from "../../core/errors.ts";
import { firstRows } from "../../core/read-rows.ts";
import { provedPages } from "../../infra/hbase/proved-pages.ts";

const SIZE = 40;
const AFTER_ALL = "\u{10FFFF}\u{10FFFF}";

/** History whose reads of ranges stop early whenever `isCut` says so, behind the proof that HBase's scans go through. */
export function withShortScans(history, random, isCut) {
  const scanner = {
    async firstRows(range, size) {
      const rows = await firstRows(history, range, size);
      return rows.length > 0 && isCut() ? rows.slice(0, random.int(0, rows.length - 1)) : rows;
    },
    firstKeyFrom: async (from) =>
      isCut() ? undefined : (await firstRows(history, { from, to: AFTER_ALL }, 1))[0]?.key,
    put: (row) => history.put([row]),
    stoppedShort: () => new Outage("store-unavailable", "a scan stops short"),
  };
  const scan = (range, size = SIZE) => provedPages((read) => read(scanner), range, size);
  return {
    get: (...args) => history.get(...args),
    put: (rows) => history.put(rows),
    remove: (rows) => history.remove(rows),
    scan,
    async *keys(range) {
      for await (const page of scan(range)) yield page.map(({ key }) => key);
    },
  };
}
