import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { escapeAttribute } from "entities/escape";
import { MAX_PASSWORD_LENGTH } from "../../core/limits.ts";
import { type Problem, problemReply } from "../http/problems.ts";
import { PasswordNeeded } from "./password-gate.ts";

const STYLE = `
:root { color-scheme: light dark; font: 1.125rem/1.5 system-ui, sans-serif; }
main { max-width: 28rem; margin: 20vh auto 0; padding: 0 1rem; }
h1 { font-size: 1.5rem; line-height: 1.25; margin: 0 0 0.5rem; }
p { margin: 0; opacity: 0.8; }
form { display: flex; flex-wrap: wrap; gap: 0.5rem; margin-top: 1rem; }
input, button { font: inherit; padding: 0.5rem 0.75rem; }
input { flex: 1; min-width: 8rem; }`;

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; style-src 'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`,
  "x-content-type-options": "nosniff",
};

const NOT_FOUND = ["There is no link here", "Check that the whole address was copied, with its capital letters."];
const ASK_AGAIN = "Ask whoever shared it for a new one.";
/** A heading and a sentence, by the problem's code. */
const WORDS: Record<string, string[]> = {
  "no-such-link": NOT_FOUND,
  "no-such-route": NOT_FOUND,
  "link-expired": ["This link has expired", ASK_AGAIN],
  "link-deleted": ["This link was removed", ASK_AGAIN],
  "link-used-up": ["This link has been used up", ASK_AGAIN],
  "link-not-started": ["This link is not open yet", "Try it again later."],
  "link-blocked": ["This link is blocked", "It leads to a site that may be harmful."],
  "people-only": [
    "Open this link in a browser",
    "It can be followed only so many times, and previews are not let through.",
  ],
  "password-needed": ["This link needs a password", "Ask whoever shared it, if you do not have it."],
  "wrong-password": ["That password is wrong", "Check its capital letters, and try again."],
  "too-many-guesses": ["Too many wrong passwords", "Wait ten minutes, and open the link again."],
  "private-link": ["This link is private", "Open it from the application that shared it, while you are signed in."],
  "query-too-long": ["This address is too long", "Try it without the part after the question mark."],
};
const TRY_AGAIN = ["This link cannot be opened just now", "Try again in a moment."];

/** A page for a browser, and the problem itself for any other client. A form is left out only for one that asks for JSON. */
export function visitorReply(
  request: IncomingMessage,
  problem: Problem,
  error?: unknown,
): ReturnType<typeof problemReply> {
  const reply = problemReply(problem);
  const { accept = "" } = request.headers;
  const form = error instanceof PasswordNeeded ? formWith(error.referrer) : "";
  const takesPage = /\btext\/html\b(?!\s*;\s*q=0(?![.\d]*[1-9]))/i.test(accept) || (form && !accept.includes("json"));
  if (!takesPage) return reply;
  const [heading, advice] = WORDS[problem.code] ?? TRY_AGAIN;
  const body = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${heading}</title>
<style>${STYLE}</style>
<main><h1>${heading}</h1><p>${advice}</p>${form}</main>
</html>
`;
  return { ...reply, headers: { ...reply.headers, ...HEADERS }, body };
}

/** With no action, it is sent to the address that the visitor came by, query and all. */
function formWith(referrer: string | null): string {
  return `<form method="post">
<input type="hidden" name="from" value="${escapeAttribute(referrer ?? "")}">
<input type="password" name="password" aria-label="Password" maxlength="${MAX_PASSWORD_LENGTH}" autocomplete="off" required autofocus>
<button>Open the link</button>
</form>`;
}
