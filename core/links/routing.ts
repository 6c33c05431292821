import type { LinkSettings, Rule, Variant } from "../../schemas/links/link.ts";

/** What a link may go by. Null is unknown, and meets no condition. */
export interface Traits {
  country: string | null;
  device: string | null;
  os: string | null;
  /** The one that the visitor prefers, as a canonical tag such as `de-AT`. */
  language: string | null;
  /** From 0 up to, and without, 1. The same at each of their visits to this link. */
  lot: number;
}

export interface Choice {
  url: string;
  /** The click's property that says what was chosen. */
  taken?: { rule: string } | { variant: string };
}

export function chooseTarget({ url, rules, split }: LinkSettings, traits: Traits): Choice {
  const at = rules.findIndex(({ when }) => holds(when, traits));
  const rule = rules[at];
  if (rule) return { url: rule.url, taken: { rule: labelOf(rule, at) } };
  if (split.length === 0) return { url };
  let left = traits.lot * split.reduce((sum, { weight }) => sum + weight, 0);
  for (const [place, variant] of split.entries()) {
    left -= variant.weight;
    if (left < 0) return { url: variant.url, taken: { variant: labelOf(variant, place) } };
  }
  return { url };
}

/** Its name, or else its place, counted from 1. */
export const labelOf = ({ name }: Pick<Rule | Variant, "name">, index: number): string => name ?? String(index + 1);

/** It asks for a trait only if a condition names it, since some take work to find. */
function holds({ country, device, os, language }: Rule["when"], traits: Traits): boolean {
  return (
    isAmong(traits.country, country) &&
    isAmong(traits.device, device) &&
    isAmong(traits.os, os) &&
    (!language?.length || language.some((range) => speaks(traits.language, range)))
  );
}

const isAmong = (value: string | null, values: string[] | undefined): boolean =>
  !values?.length || (value !== null && values.includes(value));

/** `de` covers `de-AT`, and not the other way round. */
const speaks = (tag: string | null, range: string): boolean =>
  tag === range || (tag?.[range.length] === "-" && tag.startsWith(range));
