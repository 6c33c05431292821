import { hash } from "node:crypto";
import type { Job } from "bullmq";
import { ERRANDS_AT_ONCE, type Errands } from "../../core/ports/jobs.ts";
import { oneAtATime, settlesWithin } from "../../core/waiting.ts";
import { type RedisSettings, redisClient } from "../redis/redis-client.ts";

const QUEUE = "errands";
/** A call to Redis waits for as long as that is away. */
const LOOK_MS = 1000;
/** Another worker takes a dead one's errand within their sum, however often that happens. */
const WORKER_OPTIONS = { lockDuration: 10_000, stalledInterval: 5000, maxStalledCount: Number.MAX_SAFE_INTEGER };

/** Errands that any worker of a cluster may run. Nothing of one stays in Redis once it is done. */
export async function openBullmqErrands(
  settings: RedisSettings,
  prefix: string,
  perform: (name: string) => Promise<void>,
): Promise<Errands> {
  const { Queue, Worker } = await import("bullmq");
  const connection = redisClient(settings, { maxRetriesPerRequest: null });
  const queue = new Queue(QUEUE, { connection, prefix, streams: { events: { maxLen: 100 } } });
  const worker = new Worker(QUEUE, ({ data }: Job<string>) => perform(data), {
    connection,
    prefix,
    concurrency: ERRANDS_AT_ONCE,
    ...WORKER_OPTIONS,
  });
  // The stages that use Redis already report that it is away.
  for (const emitter of [connection, queue, worker] as NodeJS.EventEmitter[]) emitter.on("error", () => {});

  const called = new Set<string>();
  let hasLostCalls = false;
  // While Redis is away one request waits for it, and the other names wait here, each once.
  const send = oneAtATime(async () => {
    const jobs = [...called].map((name) => {
      const deduplication = { id: hash("sha256", name), keepLastIfActive: true };
      return { name: QUEUE, data: name, opts: { deduplication, removeOnComplete: true, removeOnFail: true } };
    });
    called.clear();
    await queue.addBulk(jobs).catch(() => {
      hasLostCalls = true;
    });
  });

  // It is gone if Redis was wiped.
  const mark = `${prefix}:${QUEUE}:mark`;
  const look = oneAtATime(async () => {
    if ((await connection.set(mark, "", "NX").catch(() => "failed")) !== null) hasLostCalls = true;
  });
  return {
    call(names) {
      for (const name of names) called.add(name);
      if (called.size > 0) void send();
    },
    async hasForgotten() {
      await settlesWithin(look(), LOOK_MS);
      const has = hasLostCalls;
      hasLostCalls = false;
      return has;
    },
    async close() {
      await worker.close(connection.status !== "ready");
      await queue.close();
      connection.disconnect();
    },
  };
}
