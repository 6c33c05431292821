import { type EventType, eventTypes, type Metric } from "../../core/counts/metrics.ts";
import { BadRequest, messageOf, Outage } from "../../core/errors.ts";
import { MAX_REQUEST_BYTES } from "../../core/limits.ts";
import type { Spool } from "../../core/ports/spool.ts";
import type { Rejected } from "../../producers/client/api-error.ts";
import { toJson } from "../../producers/client/encoding.ts";
import { parseEvent } from "../../producers/events/parse-event.ts";
import { Producer } from "../../producers/spool/producer.ts";
import type { WorkspaceId } from "../../schemas/access/workspace-names.ts";
import type { Activity } from "../../schemas/activity.ts";
import { splitBody } from "../../serving/events/event-body.ts";
import type { Spooled } from "./producer-types.ts";

/** Bounds the memory of a program that does not await its sends. */
const MAX_WAITING_BYTES = MAX_REQUEST_BYTES;

/** Takes events into the spool. They go through JSON, so that they meet the very rules and limits of the API. */
export class ProducerIntake {
  private readonly producer: Producer;
  private readonly workspace: WorkspaceId;
  private readonly types: Map<string, EventType>;
  private waitingBytes = 0;
  private lastCommit: Promise<unknown> = Promise.resolve();

  constructor(spool: Spool, { workspace, metrics }: { workspace: WorkspaceId; metrics: Metric[] }) {
    this.workspace = workspace;
    // The partition count is not known here. It serves only tokens, and `appendAll` makes none.
    this.producer = new Producer(spool, Number.NaN);
    this.types = eventTypes(metrics);
  }

  async take(inputs: unknown[]): Promise<Spooled> {
    const body = bodyOf(inputs);
    const bytes = Buffer.byteLength(body);
    if (bytes > MAX_REQUEST_BYTES) {
      throw new BadRequest("body-too-large", `The events of one send are at most ${MAX_REQUEST_BYTES} bytes as JSON.`);
    }
    if (this.waitingBytes + bytes > MAX_WAITING_BYTES) {
      throw new Outage("overloaded", `At most ${MAX_WAITING_BYTES} bytes can wait for the spool. Await earlier sends.`);
    }
    const rules = { workspace: this.workspace, types: this.types, now: Date.now() };
    const rejected: Rejected[] = [];
    const events: Activity[] = [];
    for (const [index, item] of [...splitBody(body)].entries()) {
      const parsed = item.kind === "rejected" ? item : parseEvent(item.value, rules);
      if (parsed.kind === "rejected") {
        rejected.push({ index, code: parsed.code, message: parsed.message });
        continue;
      }
      if (parsed.needsOrderedTime) parsed.event.time = this.producer.orderedTime(rules.now);
      events.push(parsed.event);
    }
    if (events.length > 0) await this.hold(bytes, this.producer.appendAll(events));
    return { accepted: inputs.length - rejected.length, rejected };
  }

  /** Resolves once every send so far is in the spool or has failed. */
  async settled(): Promise<void> {
    await this.lastCommit.catch(() => {});
  }

  private async hold(bytes: number, spooled: Promise<unknown>): Promise<void> {
    this.lastCommit = spooled;
    this.waitingBytes += bytes;
    try {
      await spooled;
    } finally {
      this.waitingBytes -= bytes;
    }
  }
}

function bodyOf(inputs: unknown[]): string {
  try {
    return toJson(inputs);
  } catch (error) {
    throw new BadRequest("invalid-argument", messageOf(error));
  }
}
