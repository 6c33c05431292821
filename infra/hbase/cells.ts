import type { HistoryRow } from "../../core/ports/history-store.ts";
import type { HttpCall, HttpReply } from "../http-client.ts";
import type { Gateway } from "./gateways.ts";

/** Rows as the gateway takes and gives them. A row is one cell, and its stamp is the cell's timestamp. */

export const READ_MS = 5000;
export const BULK_MS = 30_000;

export const toBase64 = (text: string): string => Buffer.from(text).toString("base64");
const fromBase64 = (text = ""): string => Buffer.from(text, "base64").toString();

export const FAMILY = "h";
export const COLUMN = toBase64(`${FAMILY}:v`);

interface CellSet {
  Row?: { key: string; Cell: { column: string; timestamp: number; $?: string }[] }[];
}

export function rowsIn(gateway: Gateway, reply: HttpReply): HistoryRow[] {
  if (reply.status !== 200) return [];
  return (gateway.parse<CellSet>(reply).Row ?? []).flatMap(({ key, Cell }) => {
    const cell = Cell.find(({ column }) => column === COLUMN);
    return cell ? [{ key: fromBase64(key), stamp: cell.timestamp, value: fromBase64(cell.$) }] : [];
  });
}

export function putRows(table: string, rows: HistoryRow[]): HttpCall {
  const Row = rows.map(({ key, stamp, value }) => ({
    key: toBase64(key),
    Cell: [{ column: COLUMN, timestamp: stamp, $: toBase64(value) }],
  }));
  // The path must name a row, though the body's keys are the ones used.
  return { method: "PUT", path: `/${table}/batch`, body: { Row }, withinMs: BULK_MS, expect: [200] };
}
