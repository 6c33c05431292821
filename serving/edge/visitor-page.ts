import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { type Problem, problemReply } from "../http/problems.ts";

const STYLE = `
:root { color-scheme: light dark; font: 1.125rem/1.5 system-ui, sans-serif; }
main { max-width: 28rem; margin: 20vh auto 0; padding: 0 1rem; }
h1 { font-size: 1.5rem; line-height: 1.25; margin: 0 0 0.5rem; }
p { margin: 0; opacity: 0.8; }`;

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`,
  "x-content-type-options": "nosniff",
};

const NOT_FOUND = ["There is no link here", "Check that the whole address was copied, with its capital letters."];
const ASK_AGAIN = "Ask whoever shared it for a new one.";
/** A heading and a sentence, by the problem's code. Nothing of the request is ever in a page. */
const WORDS: Record<string, string[]> = {
  "no-such-link": NOT_FOUND,
  "no-such-route": NOT_FOUND,
  "link-expired": ["This link has expired", ASK_AGAIN],
  "link-deleted": ["This link was removed", ASK_AGAIN],
  "private-link": ["This link is private", "Open it from the application that shared it, while you are signed in."],
  "query-too-long": ["This address is too long", "Try it without the part after the question mark."],
};
const TRY_AGAIN = ["This link cannot be opened just now", "Try again in a moment."];

/** A page for a browser, and the problem itself for any other client. */
export function visitorReply({ headers }: IncomingMessage, problem: Problem): ReturnType<typeof problemReply> {
  const reply = problemReply(problem);
  if (!/\btext\/html\b(?!\s*;\s*q=0(?![.\d]*[1-9]))/i.test(headers.accept ?? "")) return reply;
  const [heading, advice] = WORDS[problem.code] ?? TRY_AGAIN;
  const body = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${heading}</title>
<style>${STYLE}</style>
<main><h1>${heading}</h1><p>${advice}</p></main>
</html>
`;
  return { ...reply, headers: { ...reply.headers, ...HEADERS }, body };
}
