import type { Topic } from "../../schemas/avro.ts";
import { Outage } from "../errors.ts";
import { MINUTE_MS } from "../limits.ts";
import type { Cursor } from "../ports/event-log.ts";
import type { Logger } from "../ports/logger.ts";
import { pause } from "../waiting.ts";
import { partitionName } from "./log-halts.ts";

/** Nothing behind another producer's open transaction can be read, not even what was acknowledged since. */

const TRANSACTION_OPEN = "transaction-open";
/** Most end within this, and are not worth a word. */
export const USUAL_TRANSACTION_MS = 3000;
/** Just over `transaction.max.timeout.ms` as brokers have it by default. */
const LONGEST_TRANSACTION_MS = 16 * MINUTE_MS;
const POLL_MS = 250;

export function transactionOpen(topic: Topic, { partition, offset }: Cursor): Outage {
  return new Outage(
    TRANSACTION_OPEN,
    `Waiting for another producer to end its open Kafka transaction at offset ${offset} of ` +
      `${partitionName(topic, partition)}. If it never does, abort it with kafka-transactions.sh.`,
  );
}

export const isTransactionOpen = (error: unknown): error is Outage =>
  error instanceof Outage && error.code === TRANSACTION_OPEN;

/** Repeats the task for as long as a transaction stops it, and says once what it is waiting for. */
export async function outwaitTransactions(
  logger: Logger,
  task: () => Promise<void>,
  withinMs = LONGEST_TRANSACTION_MS,
): Promise<void> {
  const startedAt = performance.now();
  for (let hasSaid = false; ; await pause(POLL_MS)) {
    try {
      return await task();
    } catch (error) {
      const waitedMs = performance.now() - startedAt;
      if (!isTransactionOpen(error) || waitedMs > withinMs) throw error;
      if (hasSaid || waitedMs < USUAL_TRANSACTION_MS) continue;
      logger.warn({ code: error.code }, error.message);
      hasSaid = true;
    }
  }
}
