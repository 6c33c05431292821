import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { LRUCache } from "lru-cache";
import proxyAddress from "proxy-addr";
import type { CountryOf } from "./geo-database.ts";

/** What CDNs send for "unknown". */
const NO_COUNTRY = new Set(["XX", "ZZ"]);

/** What the operator has said about where requests come from. */
export interface OriginRules {
  /** Without it no forwarded address is believed. */
  isProxy: ((address: string | undefined) => boolean) | undefined;
  /** In lower case. */
  countryHeader: string | undefined;
  countryOf: CountryOf | undefined;
}

/** Throws if one is neither an address nor a range. */
export function trustProxies(ranges: string[]): OriginRules["isProxy"] {
  const isTrusted = proxyAddress.compile(ranges);
  // The same few proxies are asked about at every click.
  const memoMethod = (address: string): boolean => isTrusted(bareAddress(address), 0);
  const verdicts = new LRUCache<string, boolean>({ max: 1000, memoMethod });
  return (address = "") => verdicts.memo(address);
}

/** The first hop from the right that is not a trusted proxy. Whatever is left of it, the client may have made up. */
export function clientAddress(request: IncomingMessage, { isProxy }: OriginRules): string {
  return bareAddress((isProxy ? proxyAddress(request, isProxy) : request.socket.remoteAddress) ?? "");
}

export function clientCountry(request: IncomingMessage, address: string, rules: OriginRules): string | null {
  const { countryHeader, countryOf, isProxy } = rules;
  const isHeaderTrusted = countryHeader !== undefined && (isProxy?.(request.socket.remoteAddress) ?? true);
  const fromHeader = isHeaderTrusted ? usable(request.headers[countryHeader]) : null;
  return fromHeader ?? (countryOf && isIP(address) ? usable(countryOf(address)) : null);
}

function usable(code: unknown): string | null {
  return typeof code === "string" && /^[a-z]{2}$/i.test(code) && !NO_COUNTRY.has(code) ? code.toUpperCase() : null;
}

/** Some load balancers add the port, and a dual-stack socket writes IPv4 as IPv6. */
function bareAddress(address: string): string {
  if (!address.includes(":")) return address;
  const withoutPort = /^(?:\[(.+)\]|([\d.]+))(?::\d+)?$/.exec(address);
  return (withoutPort?.[1] ?? withoutPort?.[2] ?? address).replace(/^::ffff:(?=\d+\.)/i, "");
}
