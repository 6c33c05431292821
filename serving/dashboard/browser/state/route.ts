import { useLayoutEffect, useState } from "preact/hooks";

/** The page and its choices are in the fragment, as `#/overview?subject=post:42`, so that a view can be shared. */

export type Query = Record<string, string | undefined>;

export type Pair = [name: string, value: string];

export interface Route {
  page: string;
  query: Query;
  /** All of the query, in which a name may come twice or have no value. */
  pairs: Pair[];
}

function currentRoute(): Route {
  const [, page, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const pairs = [...new URLSearchParams(query)];
  return { page: page || "overview", query: Object.fromEntries(pairs.filter(([, value]) => value !== "")), pairs };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

const pairsOf = (query: Query): Pair[] =>
  Object.entries(query).flatMap(([name, value]): Pair[] => (value ? [[name, value]] : []));

export const hrefWith = (page: string, pairs: Pair[]): string =>
  `#/${page}${pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : ""}`.replaceAll("%3A", ":");

export const hrefOf = (page: string, query: Query = {}): string => hrefWith(page, pairsOf(query));

export const subjectHref = (subject: string, more: Query = {}): string => hrefOf("overview", { subject, ...more });

/** Changes choices of this page. Going back then leaves the page, and does not step through them. */
export function amendQuery(changes: Query): void {
  const { page, pairs } = currentRoute();
  location.replace(hrefWith(page, [...pairs.filter(([name]) => !Object.hasOwn(changes, name)), ...pairsOf(changes)]));
}

export function oneOf<Name extends string>(choices: Record<Name, unknown>, given = ""): Name | undefined {
  return Object.hasOwn(choices, given) ? (given as Name) : undefined;
}
