import { BadRequest, Outage } from "../../core/errors.ts";
import { Codec } from "../../core/log/codec.ts";
import type { Logger } from "../../core/ports/logger.ts";
import { waitUntil } from "../../core/waiting.ts";
import { ConfluentRegistry } from "../../infra/kafka/confluent-registry.ts";
import { KafkaLog } from "../../infra/kafka/kafka-log.ts";
import { topicName } from "../../infra/kafka/topic-names.ts";
import { FileSpool } from "../../infra/spool/file-spool.ts";
import type { Rejected } from "../../producers/client/api-error.ts";
import type { TrackedEvent } from "../../producers/client/types.ts";
import { RemoteShipper } from "../../producers/spool/remote-shipper.ts";
import { claimDataDir, spoolDir } from "../data-folder.ts";
import { LAST_SHIPMENT_MS, shipOrWait } from "../server/shipping.ts";
import { Supervisor } from "../server/supervisor.ts";
import { ProducerIntake } from "./producer-intake.ts";
import { readProducerSettings } from "./producer-settings.ts";
import type { ProducerOptions, Spooled } from "./producer-types.ts";

export { TallyhouseError } from "../../core/errors.ts";
export type { Logger, ProducerOptions, Rejected, Spooled, TrackedEvent };

const DEFAULT_FLUSH_MS = 30_000;

export interface EventProducer {
  /** Resolves once the valid events would survive a loss of power. If it rejects, none was taken. */
  send(events: TrackedEvent | readonly TrackedEvent[]): Promise<Spooled>;
  /** Resolves once all that was sent so far is in Kafka. If it rejects, the events stay in the spool. */
  flush(options?: { timeoutMs?: number | undefined }): Promise<void>;
  /** Ships for a moment more, and lets the process end. The folder's next producer ships what is left. */
  close(): Promise<void>;
}

const toStderr = (details: object, message: string): void => console.error(`tallyhouse: ${message}`, details);

/** Reaches no server, so it works while they are down. */
export async function openProducer(options: ProducerOptions = {}): Promise<EventProducer> {
  const settings = readProducerSettings(options, process.env);
  const { dataDir, namespace } = settings;
  const { logger = { info: toStderr, warn: toStderr, error: toStderr } } = options;
  await claimDataDir(dataDir, settings);
  const spool = new FileSpool(spoolDir(dataDir), settings.spool.maxBytes);
  const log = new KafkaLog(settings);
  const registry = new ConfluentRegistry(settings);
  const shipper = new RemoteShipper({ spool, log, codec: new Codec(registry) }, topicName(namespace, "activity"));
  const intake = new ProducerIntake(spool, settings);

  let trouble: Error | undefined;
  /** Why no call can succeed any more. */
  let end: unknown;
  let closing: Promise<void> | undefined;
  /** For a flush that is still waiting when the spool is closed. */
  let isClosedEmpty = false;
  const supervisor = new Supervisor(logger);
  supervisor.repeat("shipper", async () => {
    try {
      await shipOrWait(shipper, spool);
      trouble = undefined;
    } catch (error) {
      trouble = error as Error;
      throw error;
    }
  });
  const stopped = supervisor.ended().catch((bug) => {
    end = bug;
    logger.error({ err: bug }, "shipping has stopped");
  });

  async function isShippedWithin(ms: number): Promise<boolean> {
    await intake.settled();
    const backlog = spool.backlog();
    const isShipped = (): boolean => {
      if (!end) return backlog.bytesLeft() === 0;
      if (isClosedEmpty) return true;
      throw end;
    };
    return waitUntil(isShipped, ms);
  }

  async function close(): Promise<void> {
    try {
      isClosedEmpty = await isShippedWithin(trouble ? 0 : LAST_SHIPMENT_MS);
      if (isClosedEmpty) return;
      logger.warn({ dataDir, bytes: spool.backlog().bytes }, "events stay in the spool for this folder's next process");
    } finally {
      end ??= closed();
      supervisor.stop();
      // A shipment that is under way would connect again.
      await stopped;
      await Promise.all([log.close(), registry.close(), spool.close()]);
    }
  }

  function checkOpen(): void {
    if (end || closing) throw end ?? closed();
  }

  return {
    async send(events) {
      checkOpen();
      return intake.take([events].flat());
    },
    async flush({ timeoutMs = DEFAULT_FLUSH_MS } = {}) {
      checkOpen();
      if (!(timeoutMs >= 0)) throw new BadRequest("invalid-argument", "timeoutMs must be a number, 0 or more.");
      if (await isShippedWithin(timeoutMs)) return;
      const message = `Events are still in the spool after ${timeoutMs} ms. ${trouble?.message ?? ""}`;
      throw new Outage("not-shipped", message.trim(), { cause: trouble });
    },
    close: () => (closing ??= close()),
  };
}

const closed = (): BadRequest => new BadRequest("closed", "The producer is closed.");
