import { BadRequest } from "../../core/errors.ts";
import { MAX_URL_BYTES } from "../../core/limits.ts";
import { isReserved } from "../../core/links/link-keys.ts";
import { parseUrl } from "../../core/parse-url.ts";
import { quoted } from "../../schemas/text.ts";
import { hostOf } from "./blocklist.ts";
import type { LinkPolicy } from "./link-policy.ts";

/** The URL as a browser would request it: all ASCII, with its escapes as they came. */
export function checkedTarget(text: string, { publicUrl, blocklist, isDomain }: LinkPolicy, field = "url"): string {
  const tooLong = (): BadRequest =>
    new BadRequest("url-too-long", `${field} is at most ${MAX_URL_BYTES} bytes, once escaped.`);
  if (text.length > MAX_URL_BYTES) throw tooLong();
  const url = parseUrl(text);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new BadRequest("invalid-url", `${field} must be a whole http or https URL, not ${quoted(text)}.`);
  }
  if (url.href.length > MAX_URL_BYTES) throw tooLong();
  if (isDomain(hostOf(url)) || (publicUrl && isShortUrl(url, new URL(publicUrl))))
    throw new BadRequest("own-url", `${field} is a short URL of this service.`);
  if (blocklist.blocks(url)) throw new BadRequest("blocked-url", `Links to ${quoted(url.hostname)} are not allowed.`);
  return url.href;
}

/** By either scheme, since one usually redirects to the other. */
function isShortUrl(url: URL, base: URL): boolean {
  const folder = base.pathname.replace(/\/?$/, "/");
  if (hostOf(url) !== hostOf(base) || url.port !== base.port || !url.pathname.startsWith(folder)) return false;
  const key = /^([^/]+)\/?$/.exec(url.pathname.slice(folder.length))?.[1];
  return key !== undefined && !isReserved(key);
}
