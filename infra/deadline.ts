/** The cause of an outage when a deadline passed. */
export class NoAnswer extends Error {}

/** Fails on time even if the call ignores its signal, as clients do while they are stuck connecting. */
export async function withDeadline<T>(ms: number, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const aborter = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const error = new NoAnswer(`no answer within ${ms / 1000} s`);
      reject(error);
      aborter.abort(error);
    }, ms);
  });
  try {
    return await Promise.race([expired, call(aborter.signal)]);
  } finally {
    clearTimeout(timer);
  }
}
