import { retrying } from "../../core/retry.ts";
import { withDeadline } from "../deadline.ts";

/** The pause before each further attempt. After the last, the call is an outage. */
const PAUSES_MS = [100, 500];
const CALL_MS = 10_000;
/** A transfer that is slower than this counts as hung. */
const MIN_BYTES_PER_MS = 250;
/** A timeout, a clash with another write, and too many calls. */
const PASSING_STATUSES = [408, 409, 429];

export const MAX_CONNECTIONS = 16;

/** The server answered, with an error. */
export class ErrorReply extends Error {
  readonly status: number;

  constructor(status: number, reason: string) {
    super(`HTTP ${status} ${reason.replace(/\s+/g, " ").slice(0, 200)}`);
    this.status = status;
  }
}

const isFinal = (error: unknown): boolean =>
  error instanceof ErrorReply && error.status < 500 && !PASSING_STATUSES.includes(error.status);

/** The call moves `bytes` of a file, and must be safe to repeat: an attempt that failed may have taken effect. */
export function withAttempts<T>(call: (signal: AbortSignal) => Promise<T>, bytes = 0): Promise<T> {
  const attempt = (): Promise<T> =>
    withDeadline(CALL_MS + Math.ceil(bytes / MIN_BYTES_PER_MS), ({ signal }) => call(signal));
  return retrying(attempt, { pauseAfter: (error, tried) => (isFinal(error) ? undefined : PAUSES_MS[tried]) });
}
