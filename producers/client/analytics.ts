import { invalidArgument } from "./api-error.ts";
import { queryText } from "./encoding.ts";
import type { Transport } from "./transport.ts";
import type { CallOptions } from "./types.ts";
import type { Answer, Query } from "./wire.ts";

export type Analytics = Answer<"getAnalytics">;

/** One value, or any of several. Null is unknown, as in an answer. */
type Filter = string | null | readonly (string | null)[] | undefined;
type Asked = Omit<Query<"getAnalytics">, "p.NAME" | "groupBy" | "format">;
type Term = { [Name in keyof Asked]-?: readonly string[] extends Asked[Name] ? Name : never }[keyof Asked];

export interface AnalyticsOptions extends CallOptions, Omit<Asked, Term>, Partial<Record<Term, Filter>> {
  [property: `p.${string}`]: Filter;
  groupBy?: string | readonly string[] | undefined;
}

export async function readAnalytics(transport: Transport, options: AnalyticsOptions): Promise<Analytics> {
  const { signal, timeoutMs, groupBy, cursor, ...asked } = options;
  const filters = Object.entries(asked).map(([name, given]) => {
    const values = given === undefined ? [] : [given].flat();
    // With no value it would match everything, where its caller means nothing.
    if (given !== undefined && values.length === 0) throw invalidArgument(`${name} has no value.`);
    return [name, values.map((value) => value ?? "")];
  });
  const query = { ...Object.fromEntries(filters), cursor, groupBy: [groupBy ?? []].flat().join(",") || undefined };
  return transport.call({ method: "GET", target: `/analytics${queryText(query)}`, signal, timeoutMs, isLong: true });
}
