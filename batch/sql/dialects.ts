/** All in which the engines' SQL differs. A file says `$name(column)` for these. */
export interface Dialect {
  div(dividend: string, divisor: string): string;
  /** A sum that no number of amounts can overflow. */
  sum(amount: string): string;
  /** A timestamp as milliseconds. */
  ms(timestamp: string): string;
  from_hex(digits: string): string;
  /** A row for each item of a list. */
  each(list: string): string;
  /** The `retraction` and the `events` in the body of a void. Both are null if it is not JSON. */
  void(body: string): string;
  no_properties(): string;
}

export const DUCKDB: Dialect = {
  div: (dividend, divisor) => `(${dividend} // ${divisor})`,
  sum: (amount) => `sum(${amount})`,
  ms: (timestamp) => `epoch_ms(${timestamp})`,
  from_hex: (digits) => `CAST('0x' || ${digits} AS BIGINT)`,
  each: (list) => `unnest(${list})`,
  void: (body) =>
    `from_json(CASE WHEN json_valid(${body}) THEN ${body} END, '{"retraction": "VARCHAR", "events": [{"id": "VARCHAR", "ms": "BIGINT"}]}')`,
  no_properties: () => "CAST(MAP {} AS MAP(VARCHAR, VARCHAR))",
};

export const SPARK: Dialect = {
  div: (dividend, divisor) => `(${dividend} div ${divisor})`,
  sum: (amount) => `sum(CAST(${amount} AS DECIMAL(38, 0)))`,
  ms: (timestamp) => `unix_millis(${timestamp})`,
  from_hex: (digits) => `CAST(conv(${digits}, 16, 10) AS BIGINT)`,
  each: (list) => `explode(${list})`,
  void: (body) => `from_json(${body}, 'retraction STRING, events ARRAY<STRUCT<id: STRING, ms: BIGINT>>')`,
  no_properties: () => "CAST(map() AS MAP<STRING, STRING>)",
};
