import { isTerm, propertyOf } from "../../../../core/analytics/terms.ts";
import { hrefWith, type Pair, type Route } from "../state/route.ts";
import type { Range } from "./ranges.ts";

/** What every part of the overview asks about. */
export interface View {
  route: Route;
  metric: string;
  range: Range;
}

const isFilter = ([name]: Pair): boolean => isTerm(name) || Boolean(propertyOf(name));

export const filtersOf = ({ pairs }: Route): Pair[] => pairs.filter(isFilter);

/** The one that the page is about, if it is filtered to one. */
export function subjectOf(route: Route): string | undefined {
  const subjects = filtersOf(route).filter(([term]) => term === "subject");
  return (subjects.length === 1 && subjects[0]?.[1]) || undefined;
}

export function queryOf({ route, metric, range }: View) {
  const filters: Record<string, string[]> = {};
  for (const [term, value] of filtersOf(route)) filters[term] = [...(filters[term] ?? []), value];
  return { ...filters, metric, from: range.first, to: range.to };
}

const hrefOfPairs = (pairs: Pair[]): string => hrefWith("overview", pairs);
const isSame = ([name, value]: Pair, other: Pair): boolean => name === other[0] && value === other[1];

/** With this value alone for its term. */
export const narrowedHref = ({ pairs }: Route, filter: Pair): string =>
  hrefOfPairs([...pairs.filter(([name]) => name !== filter[0]), filter]);

/** With this value beside any others of its term. */
export const widenedHref = ({ pairs }: Route, filter: Pair): string =>
  hrefOfPairs([...pairs.filter((pair) => !isSame(pair, filter)), filter]);

export const hrefWithout = ({ pairs }: Route, filters: Pair[]): string =>
  hrefOfPairs(pairs.filter((pair) => !filters.some((filter) => isSame(pair, filter))));
