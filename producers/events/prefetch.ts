/** The headers, in lower case, with which a browser says that nobody has clicked yet. */
export const PURPOSE_HEADERS = ["sec-purpose", "purpose", "x-purpose", "x-moz"] as const;

export const isPrefetch = (purpose: unknown): boolean =>
  typeof purpose === "string" && /^(?:prefetch|prerender|preview)\b/i.test(purpose);
