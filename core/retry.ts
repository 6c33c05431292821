import { pause } from "./waiting.ts";

export interface RetryPolicy {
  /** The pause before each further attempt. Undefined ends them, and the failure is thrown. */
  pauseAfter(error: unknown, attempt: number): number | undefined;
  /** Cuts a pause short. */
  signal?: AbortSignal | undefined;
}

/** The call must be safe to repeat, since an attempt that failed may have taken effect. Attempts count from 0. */
export async function retrying<T>(
  call: (attempt: number) => Promise<T>,
  { pauseAfter, signal }: RetryPolicy,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call(attempt);
    } catch (error) {
      const pauseMs = pauseAfter(error, attempt);
      if (pauseMs === undefined) throw error;
      if (pauseMs > 0) await pause(pauseMs, signal);
    }
  }
}

/** For servers of which any will do. Each call starts at the next one, and goes on to the others while it `isPassing`. */
export function takingTurns<Server>(servers: Server[], isPassing: (error: unknown) => boolean = () => true) {
  let turn = 0;
  return <T>(call: (server: Server, isLast: boolean) => Promise<T>): Promise<T> => {
    const [first, last] = [turn++, servers.length - 1];
    return retrying((attempt) => call(servers[(first + attempt) % servers.length] as Server, attempt === last), {
      pauseAfter: (error, attempt) => (attempt < last && isPassing(error) ? 0 : undefined),
    });
  };
}
