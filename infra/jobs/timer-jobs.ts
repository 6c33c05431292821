import { CronExpressionParser } from "cron-parser";
import { messageOf } from "../../core/errors.ts";
import { MINUTE_MS } from "../../core/limits.ts";
import { FIRST_JOB_RETRY_MS, JOB_ATTEMPTS, type Jobs, type NightlyWork } from "../../core/ports/jobs.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { pause } from "../../core/waiting.ts";

/** The schedule of an embedded installation: a timer in this process. */
export class TimerJobs implements Jobs {
  private readonly logger: Logger;

  constructor(logger: Logger) {
    this.logger = logger;
  }

  async work(nightly: NightlyWork, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const dueAt = CronExpressionParser.parse(nightly.cron, { tz: nightly.timeZone }).next().getTime();
      // In short steps, because timers stand still while a machine sleeps.
      while (!signal.aborted && Date.now() < dueAt) await pause(Math.min(dueAt - Date.now(), MINUTE_MS), signal);
      for (const job of (await this.attempt(() => nightly.plan(), signal)) ?? []) {
        await this.attempt(() => nightly.perform(job), signal);
      }
    }
  }

  private async attempt<T>(job: () => Promise<T>, signal: AbortSignal): Promise<T | undefined> {
    for (let attempt = 1; attempt <= JOB_ATTEMPTS && !signal.aborted; attempt++) {
      try {
        return await job();
      } catch (error) {
        this.logger.error({ attempt, cause: messageOf(error) }, "a nightly job failed");
        if (attempt < JOB_ATTEMPTS) await pause(FIRST_JOB_RETRY_MS * 2 ** (attempt - 1), signal);
      }
    }
    return undefined;
  }
}
