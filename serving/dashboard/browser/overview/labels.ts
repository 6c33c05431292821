import { propertyOf, type Term } from "../../../../core/analytics/terms.ts";
import type { Analytics } from "../../../../producers/client/client.ts";
import { capitalized, plural } from "../format.ts";

export const TERM_LABELS: Record<Term | `p.utm_${"campaign" | "source" | "medium"}` | "p.rule" | "p.variant", string> =
  {
    subject: "Subject",
    kind: "Kind",
    tag: "Tag",
    owner: "Owner",
    domain: "Domain",
    country: "Country",
    referrer: "Referrer",
    device: "Device",
    browser: "Browser",
    os: "System",
    "p.utm_campaign": "Campaign",
    "p.utm_source": "Source",
    "p.utm_medium": "Medium",
    "p.rule": "Rule",
    "p.variant": "Variant",
  };

const UNKNOWN_LABELS: Record<string, string> = {
  referrer: "Direct or unknown",
  tag: "No tag",
  owner: "No owner",
  domain: "Default or none",
};
const COUNTRIES = new Intl.DisplayNames("en", { type: "region" });

export const termLabel = (term: string): string => TERM_LABELS[term as Term] ?? propertyOf(term) ?? term;

/** An empty value is unknown. */
export function valueLabel(term: string, value: string): string {
  if (value === "") return UNKNOWN_LABELS[term] ?? (propertyOf(term) ? "None" : "Unknown");
  if (term === "country" && /^[a-z]{2}$/i.test(value)) return COUNTRIES.of(value.toUpperCase()) ?? value;
  return term === "device" ? capitalized(value) : value;
}

/** Events are counted, and a sum is an amount. */
export const unitOf = (metric: string, { metricKind }: Pick<Analytics, "metricKind">, count?: number): string =>
  metricKind === "sum" || count === 1 ? metric : plural(metric);
