import { once } from "node:events";
import type { Job } from "bullmq";
import { messageOf } from "../../core/errors.ts";
import { type Errands, FIRST_JOB_RETRY_MS, JOB_ATTEMPTS, type Jobs, type NightlyWork } from "../../core/ports/jobs.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { pause } from "../../core/waiting.ts";
import { type RedisSettings, redisClient } from "../redis/redis-client.ts";
import { openBullmqErrands } from "./bullmq-errands.ts";

const QUEUE = "reconcile";
const SCHEDULE = "nightly";
/** The schedule lives in Redis and goes when Redis is wiped, so it is looked for this often. */
const CHECK_SCHEDULE_MS = 5000;
const JOB_OPTIONS = {
  attempts: JOB_ATTEMPTS,
  backoff: { type: "exponential", delay: FIRST_JOB_RETRY_MS },
  removeOnComplete: 100,
  removeOnFail: 1000,
};

/** The schedule of a cluster: one planning job a night, then one job per partition, each on any worker. */
export class BullmqJobs implements Jobs {
  readonly sharesErrands = true;
  private readonly settings: RedisSettings;
  private readonly prefix: string;
  private readonly logger: Logger;

  constructor(settings: RedisSettings, logger: Logger) {
    this.settings = settings;
    this.prefix = `{${settings.namespace}:jobs}`;
    this.logger = logger;
  }

  openErrands(perform: (name: string) => Promise<void>): Promise<Errands> {
    return openBullmqErrands(this.settings, this.prefix, perform);
  }

  async work(nightly: NightlyWork, signal: AbortSignal): Promise<void> {
    const { Queue, Worker } = await import("bullmq");
    const connection = redisClient(this.settings, { maxRetriesPerRequest: null });
    const options = { connection, prefix: this.prefix };
    const queue = new Queue(QUEUE, options);
    const process = async ({ name, data }: Job): Promise<unknown> =>
      name === SCHEDULE
        ? (
            await queue.addBulk(
              (await nightly.plan()).map((job) => ({ name: "partition", data: job, opts: JOB_OPTIONS })),
            )
          ).length
        : nightly.perform(data);
    const worker = new Worker(QUEUE, process, { ...options, concurrency: nightly.atOnce });
    worker.on("failed", (job, error) => {
      this.logger.error({ attempt: job?.attemptsMade, cause: messageOf(error) }, "a nightly job failed");
    });
    // The stages that use Redis already report that it is away.
    for (const emitter of [connection, queue, worker] as NodeJS.EventEmitter[]) emitter.on("error", () => {});

    const repeat = { pattern: nightly.cron, tz: nightly.timeZone };
    const schedule = async (): Promise<void> => {
      const stored = await queue.getJobScheduler(SCHEDULE);
      if (stored?.pattern === repeat.pattern && stored.tz === repeat.tz) return;
      await queue.upsertJobScheduler(SCHEDULE, repeat, { name: SCHEDULE, opts: JOB_OPTIONS });
    };
    const report = (error: unknown): void =>
      this.logger.warn({ cause: messageOf(error) }, "the schedule was not stored");
    const stopped = once(signal, "abort");
    for (; !signal.aborted; await pause(CHECK_SCHEDULE_MS, signal)) {
      // The call waits for as long as Redis is away, which must not hold up a stop.
      await Promise.race([stopped, schedule().catch(report)]);
    }
    await worker.close(connection.status !== "ready");
    await queue.close();
    connection.disconnect();
  }
}
