const STRICT = {
  "default-src": "'none'",
  "script-src": "'self'",
  "style-src": "'self'",
  "connect-src": "'self'",
  "base-uri": "'none'",
  "form-action": "'none'",
  "frame-ancestors": "'none'",
};

/** The content security policy of a page that can call this server, and no other. `own` adds or replaces directives. */
export const pagePolicy = (own: Record<string, string>): string =>
  Object.entries({ ...STRICT, ...own })
    .map((directive) => directive.join(" "))
    .join("; ");
