import { type ApiError, invalidArgument } from "./api-error.ts";
import { MAX_TIMER_MS } from "./timers.ts";
import type { TrackedEvent } from "./types.ts";

export interface ClientOptions {
  /** Where the server is, without `/v1`. It may have a path. */
  url: string;
  key: string;
  /** For the operator's key: the workspace to work in. Any other key has its own. */
  workspace?: string | undefined;
  /** For each call, with all its retries. Default: 30 seconds. */
  timeoutMs?: number | undefined;
  /** How long a tracked event waits for others to share its request. Default: 200. */
  lingerMs?: number | undefined;
  /** The most that tracked events may take, as JSON, while they wait. Default: 16 MiB. */
  maxBufferBytes?: number | undefined;
  /** Gets the tracked events that the client gives up. Default: a line on `console.error`. */
  onUndelivered?: ((error: ApiError, events: TrackedEvent[]) => void) | undefined;
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

const NUMBERS = {
  timeoutMs: { least: 1, usual: 30_000, most: MAX_TIMER_MS },
  lingerMs: { least: 0, usual: 200, most: MAX_TIMER_MS },
  maxBufferBytes: { least: 1, usual: 16 * 1024 * 1024, most: Number.MAX_SAFE_INTEGER },
};

export function checkedNumber(name: keyof typeof NUMBERS, given: number | undefined): number {
  const { least, usual, most } = NUMBERS[name];
  const value = given ?? usual;
  if (typeof value === "number" && value >= least && value <= most) return value;
  throw invalidArgument(`${name} must be a number from ${least} to ${most}.`);
}

/** The value is not repeated in the message, as `fetch` would do with a secret that it cannot send. */
export function checkedHeader(name: string, given: string): string {
  const text = typeof given === "string" ? given.trim() : "";
  if (/^[ -~]+$/.test(text)) return text;
  throw invalidArgument(`${name} must be text of printable ASCII characters.`);
}

export function checkedBase(given: string): string {
  try {
    const { href, origin, pathname, protocol } = new URL(given);
    if (/^https?:$/.test(protocol) && href === origin + pathname) return href.replace(/\/+$/, "");
  } catch {
    // The message below says more than the parser's.
  }
  throw invalidArgument("url must start with http:// or https://, and have no user, query or fragment.");
}
