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
