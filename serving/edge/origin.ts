import type { IncomingMessage } from "node:http";
import type { Logger } from "../../core/ports/logger.ts";
import type { IsProxy } from "../../producers/events/client-address.ts";
import { countryCode } from "../../producers/events/country.ts";
import { nameProblem } from "../../schemas/text.ts";
import type { CountryOf } from "./geo-database.ts";

/** What the operator has said about where requests come from. */
export interface OriginRules {
  /** Without it no forwarded address is believed. */
  isProxy: IsProxy | undefined;
  /** In lower case. */
  countryHeader: string | undefined;
  countryOf: CountryOf;
  /** In lower case. It has the same value on each attempt that a proxy makes at one visit. */
  requestIdHeader: string | undefined;
}

/** Says once that visits come through a proxy while none is trusted. Anybody can send the header, so it is not believed. */
export function proxyWatcher({ isProxy }: OriginRules, logger: Logger): (request: IncomingMessage) => void {
  let isSettled = isProxy !== undefined;
  return ({ headers }) => {
    if (isSettled || headers["x-forwarded-for"] === undefined) return;
    isSettled = true;
    logger.warn(
      { code: "proxy-untrusted" },
      "a visit has X-Forwarded-For; behind a proxy set TALLYHOUSE_TRUSTED_PROXIES, or all visitors have the proxy's address",
    );
  };
}

export function clientCountry(request: IncomingMessage, address: string, rules: OriginRules): string | null {
  const { countryHeader, countryOf, isProxy } = rules;
  const isHeaderTrusted = countryHeader !== undefined && (isProxy?.(request.socket.remoteAddress) ?? true);
  return countryCode(isHeaderTrusted ? request.headers[countryHeader] : null, address, countryOf);
}

/** A visitor who sends their own can only make their clicks duplicates of each other. */
export function requestId({ headers }: IncomingMessage, { requestIdHeader }: OriginRules): string | null {
  const id = requestIdHeader && headers[requestIdHeader];
  return typeof id === "string" && nameProblem(id) === undefined ? id : null;
}
