import { linkSubject } from "../../schemas/links/link-names.ts";
import { countsIn, type Expected, randomTraffic } from "./traffic.ts";

export const DISTINCT_VISITS = 100_000;

/** Requests that are built ahead and sent in a cycle, and a running tally of what has been sent. `more` are further headers. */
export function visits(
  keys: string[],
  { inTurn = false, more = [] as string[] } = {},
): { next: () => Buffer; expected: Expected } {
  const { rank, visit, random } = randomTraffic();
  const made = Array.from({ length: DISTINCT_VISITS }, (_, index) => {
    const key = keys[inTurn ? index % keys.length : rank(keys.length)] as string;
    const { isBot, userAgent, referrer, country } = visit();
    const address = `10.${Array.from({ length: 3 }, () => Math.floor(random() * 256)).join(".")}`;
    const headers = [`User-Agent: ${userAgent}`, `X-Country: ${country}`, `X-Forwarded-For: ${address}`, ...more];
    if (referrer) headers.push(`Referer: ${referrer}`);
    const request = Buffer.from(`GET /${key} HTTP/1.1\r\nHost: bench\r\n${headers.join("\r\n")}\r\n\r\n`);
    return { subject: linkSubject(key), isBot, request };
  });
  const expected: Expected = new Map();
  let sent = 0;
  function next(): Buffer {
    const { subject, isBot, request } = made[sent++ % made.length] as (typeof made)[number];
    countsIn(expected, subject)[isBot ? "bots" : "clicks"]++;
    return request;
  }
  return { next, expected };
}
