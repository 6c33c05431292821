/** The cause of an outage when a deadline passed. */
export class NoAnswer extends Error {}

/** The signal is made only for a call that asks for it, since that costs more than a quick call. */
type Deadline = Pick<AbortController, "signal">;

/** Fails on time even if the call ignores its signal, as clients do while they are stuck connecting. */
export async function withDeadline<T>(ms: number, call: (deadline: Deadline) => Promise<T>): Promise<T> {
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
    return await Promise.race([expired, call(aborter)]);
  } finally {
    clearTimeout(timer);
  }
}
