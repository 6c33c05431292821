import type { Session } from "./engine.ts";
import { LONG_TEXT_BYTES, LongTexts, PAGE_BYTES } from "./long-texts.ts";
import { literal, parquetPaths, readParquet } from "./sql-text.ts";

/** Files of plain rows, for exports and imports. DuckDB does the work that would not fit in memory. */

/** The least that DuckDB takes. A row of a link can be long, and a group is held in memory. */
const ROWS_PER_GROUP = 2048;

/** The values in the order of their keys' bytes, and each short one once. */
export async function* sortedValues(
  session: Session,
  pages: AsyncIterable<[key: string, value: string][]>,
): AsyncIterable<string[]> {
  const texts = new LongTexts(session);
  async function* shortened(): AsyncIterable<string[][]> {
    for await (const page of pages) {
      yield page.map(([key, value]) =>
        value.length > LONG_TEXT_BYTES ? [key, "", texts.put(value)] : [key, value, ""],
      );
    }
  }
  try {
    await session.load("unsorted", ["key", "value", "ticket"], shortened());
    for await (const page of session.pages<{ value: string; ticket: string }>(
      "SELECT DISTINCT * FROM unsorted ORDER BY key",
    )) {
      let [values, bytes]: [string[], number] = [[], 0];
      for (const { value, ticket } of page) {
        if (bytes > PAGE_BYTES) {
          yield values;
          [values, bytes] = [[], 0];
        }
        const text = ticket ? texts.get(ticket) : value;
        values.push(text);
        bytes += text.length;
      }
      yield values;
    }
  } finally {
    texts.close();
  }
}

export function ndjsonToParquet(
  session: Session,
  from: string,
  to: string,
  columns: Record<string, string>,
): Promise<void> {
  const types = Object.entries(columns).map(([name, type]) => `"${name}": '${type}'`);
  return session.run(`
    COPY (FROM read_json(${parquetPaths([from])}, format = 'newline_delimited', hive_partitioning = false,
                         columns = {${types.join(", ")}}))
    TO ${literal(to)} (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE ${ROWS_PER_GROUP})`);
}

export function parquetToNdjson(session: Session, from: string, to: string): Promise<void> {
  return session.run(`SET TimeZone = 'UTC'; COPY (FROM ${readParquet([from])}) TO ${literal(to)} (FORMAT json)`);
}
