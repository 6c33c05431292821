import { CronExpressionParser } from "cron-parser";
import { messageOf } from "../../core/errors.ts";
import { MINUTE_MS } from "../../core/limits.ts";
import { type Errands, FIRST_JOB_RETRY_MS, JOB_ATTEMPTS, type Jobs, type NightlyWork } from "../../core/ports/jobs.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { retrying } from "../../core/retry.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { pause } from "../../core/waiting.ts";
import { LocalErrands } from "./local-errands.ts";

/** The schedule of an embedded installation: a timer in this process. */
export class TimerJobs implements Jobs {
  readonly sharesErrands = false;
  private readonly logger: Logger;

  constructor(logger: Logger) {
    this.logger = logger;
  }

  async openErrands(perform: (name: string) => Promise<void>): Promise<Errands> {
    return new LocalErrands(perform);
  }

  async work(nightly: NightlyWork, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const dueAt = CronExpressionParser.parse(nightly.cron, { tz: nightly.timeZone }).next().getTime();
      // In short steps, because timers stand still while a machine sleeps.
      while (!signal.aborted && Date.now() < dueAt) await pause(Math.min(dueAt - Date.now(), MINUTE_MS), signal);
      const jobs = (await this.attempt(() => nightly.plan(), signal)) ?? [];
      await sideBySide(jobs, nightly.atOnce, (job) => this.attempt(() => nightly.perform(job), signal));
    }
  }

  private async attempt<T>(job: () => Promise<T>, signal: AbortSignal): Promise<T | undefined> {
    const pauseAfter = (error: unknown, attempt: number): number | undefined => {
      this.logger.error({ attempt: attempt + 1, cause: messageOf(error) }, "a nightly job failed");
      return attempt + 1 < JOB_ATTEMPTS ? FIRST_JOB_RETRY_MS * 2 ** attempt : undefined;
    };
    return retrying(async () => (signal.aborted ? undefined : job()), { pauseAfter, signal }).catch(() => undefined);
  }
}
