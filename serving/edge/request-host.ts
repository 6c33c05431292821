import type { IncomingMessage } from "node:http";
import { TextCache } from "../../core/text-cache.ts";
import { MAX_HOST_LENGTH, normalHost } from "../../schemas/links/hosts.ts";
import type { OriginRules } from "./origin.ts";

/** By a header's text. Empty for one that names no domain. */
const NORMAL = new TextCache<string>({ max: 10_000 });
const MAX_KEPT_LENGTH = MAX_HOST_LENGTH + ".:65535".length;

/** The host that a visitor asked for, in its stored form. Of forwarded hosts, the last is the one that our proxy wrote. */
export function requestHost({ headers, socket }: IncomingMessage, { isProxy }: OriginRules): string | undefined {
  const forwarded = headers["x-forwarded-host"]?.toString();
  const isBelieved = forwarded && isProxy?.(socket.remoteAddress);
  const text = isBelieved ? forwarded.slice(forwarded.lastIndexOf(",") + 1) : (headers.host ?? "");
  let host = NORMAL.get(text);
  if (host === undefined) {
    // Node gives a header's bytes one to a character.
    host = normalHost(Buffer.from(text, "latin1").toString()) ?? "";
    if (text.length <= MAX_KEPT_LENGTH) NORMAL.set(text, host);
  }
  return host || undefined;
}
