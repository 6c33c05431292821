import { isIP } from "node:net";

/** What CDNs send for "unknown". */
const NO_COUNTRY = new Set(["XX", "ZZ"]);

export const isCountryCode = (code: unknown): code is string => typeof code === "string" && /^[a-z]{2}$/i.test(code);

/** The code as it is stored, or null if it names no country. */
export function knownCountry(code: unknown): string | null {
  const upper = isCountryCode(code) ? code.toUpperCase() : null;
  return upper === null || NO_COUNTRY.has(upper) ? null : upper;
}

/** The country that a CDN has named, or else the one that a database has for the address. */
export function countryCode(
  named: unknown,
  address: unknown,
  countryOf: ((address: string) => unknown) | undefined,
): string | null {
  return (
    knownCountry(named) ??
    (countryOf && typeof address === "string" && isIP(address) ? knownCountry(countryOf(address)) : null)
  );
}

let codesByName: Map<string, string> | undefined;
const plainName = (name: string): string =>
  name
    .normalize("NFD")
    .toLowerCase()
    .replace(/\bsaint\b/g, "st")
    .replace(/\b(?:the|and)\b|[^a-z]/g, "");

/** For an export that has a country's name in English. */
export function codeOfCountryName(name: unknown): string | undefined {
  codesByName ??= new Map(
    (["short", "long"] as const).flatMap((style) => {
      const names = new Intl.DisplayNames("en", { type: "region", style, fallback: "none" });
      const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
      return letters
        .flatMap((first) => letters.map((second) => first + second))
        .filter((code) => new Intl.Locale(`und-${code}`).region === code)
        .map((code) => [plainName(names.of(code) ?? code), code] as const);
    }),
  );
  return typeof name === "string" ? codesByName.get(plainName(name)) : undefined;
}

let countryNames: Intl.DisplayNames | undefined;

/** For a code that a person has typed: `GB` for `uk`, and null for one that no country has. */
export function realCountry(text: string): string | null {
  const code = knownCountry(text);
  countryNames ??= new Intl.DisplayNames("en", { type: "region", fallback: "none" });
  return code && countryNames.of(code) ? (new Intl.Locale(`und-${code}`).region ?? null) : null;
}
