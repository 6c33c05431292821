import { MAX_REQUEST_BYTES } from "../../core/limits.ts";
import { ApiError, isPassing } from "./api-error.ts";
import { byteLength, type Query, queryText, toJson } from "./encoding.ts";
import { type ClientOptions, checkedBase, checkedHeader, checkedNumber } from "./options.ts";
import { readAnswer } from "./read-answer.ts";
import { sleep, unlessAborted } from "./timers.ts";
import type { CallOptions, WriteOptions } from "./types.ts";

/** Longer than the server itself waits for anything, so that only a dead connection is given up and tried anew. */
const ATTEMPT_MS = 15_000;
/** The wait between attempts doubles from the first to the longest. Up to half of it is left out at random. */
const FIRST_BACKOFF_MS = 100;
const LONGEST_BACKOFF_MS = 5000;

interface Call extends CallOptions {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Below `/v1`, with its query. */
  target: string;
  json?: string | undefined;
  headers?: Record<string, string>;
  /** Its answer may take all of its time, so a silent attempt is not given up. */
  isLong?: boolean;
}

export function backoffMs(failures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** failures, LONGEST_BACKOFF_MS) * (1 - Math.random() / 2);
}

/** Makes calls, and repeats each until it is answered or its time is up. Every call must be safe to repeat. */
export class Transport {
  readonly timeoutMs: number;
  private readonly base: string;
  private readonly headers: Record<string, string>;
  private readonly fetch: ClientOptions["fetch"];

  constructor(options: ClientOptions) {
    this.base = checkedBase(options.url);
    this.headers = { authorization: `Bearer ${checkedHeader("key", options.key)}` };
    if (options.workspace !== undefined)
      this.headers["tallyhouse-workspace"] = checkedHeader("workspace", options.workspace);
    this.timeoutMs = checkedNumber("timeoutMs", options.timeoutMs);
    this.fetch = options.fetch;
  }

  /** Whatever is not an option of the call itself is its query. */
  read<T>(path: string, { signal, timeoutMs, ...query }: CallOptions, more: Query = {}): Promise<T> {
    return this.call({ method: "GET", target: path + queryText({ ...query, ...more }), signal, timeoutMs });
  }

  write<T>(method: Call["method"], path: string, options: WriteOptions, body?: object): Promise<T> {
    const { signal, timeoutMs, idempotencyKey = crypto.randomUUID(), ...query } = options;
    const headers = { "idempotency-key": checkedHeader("idempotencyKey", idempotencyKey) };
    const json = body && toJson(body);
    return this.call({ method, target: path + queryText(query), json, headers, signal, timeoutMs });
  }

  async call<T>(call: Call): Promise<T> {
    // The server would hang up while this is being sent, which looks like an outage.
    if (byteLength(call.json ?? "") > MAX_REQUEST_BYTES) {
      throw new ApiError("body-too-large", `A request's body is at most ${MAX_REQUEST_BYTES} bytes.`);
    }
    const deadline = performance.now() + checkedNumber("timeoutMs", call.timeoutMs ?? this.timeoutMs);
    const leftMs = (): number => Math.max(0, deadline - performance.now());
    let failure: ApiError | undefined;
    for (let failures = 0; ; failures++) {
      call.signal?.throwIfAborted();
      try {
        return (await this.attempt(call, call.isLong ? leftMs() : Math.min(ATTEMPT_MS, leftMs()))) as T;
      } catch (error) {
        if (!(error instanceof ApiError && isPassing(error))) throw error;
        // An attempt that the deadline cut short says less than the one before it.
        if (!failure || error.code !== "timeout") failure = error;
        const waitMs = (error.retryAfterMs ?? 0) + backoffMs(failures);
        if (waitMs >= leftMs()) throw failure;
        await sleep(waitMs, call.signal);
      }
    }
  }

  private async attempt(call: Call, withinMs: number): Promise<object> {
    const aborter = new AbortController();
    const expire = (): void => aborter.abort(new ApiError("timeout", `${this.base} did not answer in time.`));
    const timer = setTimeout(expire, withinMs);
    try {
      return await unlessAborted(unlessAborted(this.exchange(call, aborter.signal), aborter.signal), call.signal);
    } catch (error) {
      aborter.abort();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private async exchange({ method, target, json, headers: more }: Call, signal: AbortSignal): Promise<object> {
    const headers: Record<string, string> = { ...this.headers, ...more };
    if (json !== undefined) headers["content-type"] = "application/json";
    // Some runtimes refuse a `fetch` that is called as a method.
    const send = this.fetch ?? fetch;
    let response: Response;
    let text: string;
    try {
      // Following a redirect could turn a write into a GET that succeeds.
      const init: RequestInit = { method, headers, body: json ?? null, signal, redirect: "manual" };
      response = await send(`${this.base}/v1${target}`, init);
      text = await response.text();
    } catch (cause) {
      throw new ApiError("unreachable", `${this.base} could not be reached: ${rootMessage(cause)}`, { cause });
    }
    return readAnswer(response, text);
  }
}

/** Node's own message is only "fetch failed". */
function rootMessage(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error.cause instanceof Error && error.cause.message) || error.message;
}
