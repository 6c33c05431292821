import proxyAddress from "proxy-addr";
import { TextCache } from "../../core/text-cache.ts";

/** An IPv6 address with a zone, brackets and a port is shorter. */
const MAX_ADDRESS_LENGTH = 100;

export type IsProxy = (address: string | undefined) => boolean;

/** Throws if one is neither an address nor a range. */
export function trustProxies(ranges: string[]): IsProxy {
  const isTrusted = proxyAddress.compile(ranges);
  // The same few proxies are asked about at every click.
  const verdicts = new TextCache<boolean>({ max: 1000 });
  return (address = "") => {
    if (address.length > MAX_ADDRESS_LENGTH) return false;
    const known = verdicts.get(address);
    if (known !== undefined) return known;
    const verdict = isTrusted(bareAddress(address), 0);
    verdicts.set(address, verdict);
    return verdict;
  };
}

/**
 * The first hop from the right that is not a trusted proxy, given the peer and its `X-Forwarded-For`. Whatever is left of
 * it, the client may have made up.
 */
export function clientAddress(peer = "", forwardedFor = "", isProxy: IsProxy | undefined): string {
  let address = peer;
  for (let end = forwardedFor.length; end > 0 && isProxy?.(address); ) {
    const comma = forwardedFor.lastIndexOf(",", end - 1);
    address = forwardedFor.slice(comma + 1, end).trim() || address;
    end = comma;
  }
  return bareAddress(address);
}

/** Some load balancers add the port, and a dual-stack socket writes IPv4 as IPv6. */
function bareAddress(address: string): string {
  if (!address.includes(":") || address.length > MAX_ADDRESS_LENGTH) return address;
  const withoutPort = /^(?:\[(.+)\]|([\d.]+))(?::\d+)?$/.exec(address);
  return (withoutPort?.[1] ?? withoutPort?.[2] ?? address).replace(/^::ffff:(?=\d+\.)/i, "");
}
