import Negotiator from "negotiator";
import { TextCache } from "../../core/text-cache.ts";

/** A browser has named the language that it prefers long before this. */
const MAX_HEADER_LENGTH = 256;
const preferred = new TextCache<{ tag: string | null }>({ max: 10_000 });

/** Such as `pt-BR`. Null for text that is no language's tag. */
export function canonicalLanguage(text: string): string | null {
  try {
    return /^[a-z]{2,3}(?:-|$)/i.test(text) ? (Intl.getCanonicalLocales(text)[0] ?? null) : null;
  } catch {
    return null;
  }
}

/** The first choice of an `Accept-Language` header. */
export function preferredLanguage(header = ""): string | null {
  const start = header.slice(0, MAX_HEADER_LENGTH);
  const known = preferred.get(start);
  if (known) return known.tag;
  const tag = canonicalLanguage(new Negotiator({ headers: { "accept-language": start } }).language() ?? "");
  preferred.set(start, { tag });
  return tag;
}
