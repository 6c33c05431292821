import { Halt, TallyhouseError } from "../core/errors.ts";
import type { Logger } from "../core/ports/logger.ts";
import { pause } from "../core/waiting.ts";

export const RETRY_MS = 500;

/** Keeps a process's stages going. An outage or a halt is logged once and retried; a bug stops them all. */
export class Supervisor {
  private readonly stopping = new AbortController();
  private readonly logger: Logger;
  private readonly tasks: Promise<void>[] = [];
  private readonly troubles = new Map<string, TallyhouseError>();
  private bug: { error: unknown } | undefined;

  constructor(logger: Logger) {
    this.logger = logger;
  }

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** Runs the step again and again, with a pause after each. */
  repeat(stage: string, step: () => Promise<unknown>, pauseMs = 0, cleanUp?: () => Promise<unknown>): void {
    const loop = async (): Promise<void> => {
      while (!this.signal.aborted) {
        const failure = await step().then(() => undefined, asTrouble);
        this.note(stage, failure);
        if (failure || pauseMs > 0) await pause(failure ? Math.max(RETRY_MS, pauseMs) : pauseMs, this.signal);
      }
    };
    this.watch(loop().finally(() => cleanUp?.().catch(asTrouble)));
  }

  watch(task: Promise<void>): void {
    this.tasks.push(
      task.catch((error) => {
        this.bug ??= { error };
        this.stop();
      }),
    );
  }

  /** Logs a change in how a stage fares. */
  note(stage: string, failure: TallyhouseError | undefined): void {
    const before = this.troubles.get(stage);
    if (failure) this.troubles.set(stage, failure);
    else this.troubles.delete(stage);
    if (failure?.code === before?.code) return;
    if (!failure) this.logger.info({ stage }, "recovered");
    else this.logger[failure instanceof Halt ? "error" : "warn"]({ stage, code: failure.code }, failure.message);
  }

  haltedStages(): string[] {
    return [...this.troubles].filter(([, trouble]) => trouble instanceof Halt).map(([stage]) => stage);
  }

  stop(): void {
    this.stopping.abort();
  }

  /** Resolves once every stage has ended, or rejects with the bug that ended them. */
  async ended(): Promise<void> {
    await Promise.all(this.tasks);
    if (this.bug) throw this.bug.error;
  }
}

export function asTrouble(error: unknown): TallyhouseError {
  if (error instanceof TallyhouseError) return error;
  throw error;
}
