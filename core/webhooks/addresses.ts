import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import proxyAddress from "proxy-addr";

/** Whether a webhook may call an address. */
export type MayCall = (address: string) => boolean;

/** All that has been given out of IPv6. The rest includes forms that stand for an IPv4 address. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
/** Azure's machines reach their host at this address, which lies in a public range. */
const AZURE_HOST = "168.63.129.16";

function isPublic(address: ipaddr.IPv4 | ipaddr.IPv6): boolean {
  if (address.range() !== "unicast") return false;
  return address instanceof ipaddr.IPv6 ? address.match(GLOBAL_IPV6) : address.toString() !== AZURE_HOST;
}

/** Public addresses, and these: `loopback`, `uniquelocal`, `linklocal`, addresses and ranges. Throws at anything else. */
export function publicAnd(allowed: string[]): MayCall {
  const isAllowed = proxyAddress.compile(allowed);
  return (address) => ipaddr.isValid(address) && (isPublic(ipaddr.process(address)) || isAllowed(address, 0));
}

/** The address that a URL's host is, if it is no name. */
export function addressIn(hostname: string): string | undefined {
  const bare = hostname.replace(/^\[|\]$/g, "");
  return isIP(bare) ? bare : undefined;
}

export const NOT_ALLOWED = "is not public, and TALLYHOUSE_WEBHOOK_ALLOW does not list it";
