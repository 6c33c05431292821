import { isIP } from "node:net";
import { parseUrl } from "../../core/parse-url.ts";
import { nameProblem } from "../../schemas/text.ts";

const HAS_SCHEME = /^[a-z][a-z0-9+.-]*:\/\//i;
/** Most referrers: nothing before the path needs a URL parser. */
const PLAIN_HOST = /^https?:\/\/((?:[a-z0-9-]+\.)+[a-z]{2,})(?:[/?#]|$)/;
/** No host that can be stored ends later, and a parser is slow on a long one. */
const MAX_PARSED_LENGTH = 1024;

/**
 * Only the host is kept: paths and queries hold private data, and would make every value unique. A site is the same with a
 * last dot, or with `www.` before it.
 */
export function referrerHost(referrer: string): string | null {
  const start = referrer.slice(0, MAX_PARSED_LENGTH);
  const written = PLAIN_HOST.exec(start)?.[1] ?? parsedHost(start.trim());
  const host = written?.startsWith("www.") && written.includes(".", 4) ? written.slice(4) : written;
  return host === undefined || nameProblem(host) ? null : host;
}

function parsedHost(text: string): string | undefined {
  const hasScheme = HAS_SCHEME.test(text);
  const host = parseUrl(hasScheme ? text : `https://${text}`)
    ?.hostname.toLowerCase()
    .replace(/\.$/, "");
  // A page that was served from somebody's own machine would give their address away.
  if (host === undefined || isIP(host) || host.startsWith("[")) return undefined;
  // A bare word, such as "direct" or "-", says that there was no referrer.
  return hasScheme || host.includes(".") ? host : undefined;
}
