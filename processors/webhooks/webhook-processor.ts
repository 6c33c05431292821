import { memoize, pushTo } from "../../core/collections.ts";
import { Halt } from "../../core/errors.ts";
import type { Codec } from "../../core/log/codec.ts";
import { LOG_TRUNCATED } from "../../core/log/log-halts.ts";
import type { Reached } from "../../core/log/truncation.ts";
import type { Cursor, LogReader, RecordsSlice, Slice } from "../../core/ports/event-log.ts";
import { pause } from "../../core/waiting.ts";
import { heldBy, noteGap, readTold, writeTold } from "../../core/webhooks/told.ts";
import { newDelivery, type Webhook } from "../../core/webhooks/webhooks.ts";
import { workspaceOf } from "../../schemas/access/workspace-names.ts";
import { type Activity, identityOf } from "../../schemas/activity.ts";
import { STAMP_ONLY } from "../../schemas/history-values.ts";
import { IMPORT_PRODUCERS } from "../../schemas/import-progress.ts";
import { generationOf, type Position, positionOf } from "../../schemas/log/position.ts";
import { reachedKey, UNSTAMPED } from "../../schemas/webhooks/webhook-keys.ts";
import type { Delivery } from "../../schemas/webhooks/webhook-values.ts";
import { type Fetch, IDLE_CHECK_MS, LogFollower } from "../log-follower.ts";
import { enqueue, type FillingPorts } from "./change-follower.ts";
import { clickMessage } from "./click-messages.ts";
import { findReached, type ThresholdPorts } from "./thresholds.ts";

/** After a fetch that reached the log's end. Larger batches cost the stores less. */
const REST_MS = 100;

export interface WebhookProcessorPorts extends FillingPorts, ThresholdPorts {
  codec: Codec;
}

interface Checkpoint extends Reached {
  /** What history has. */
  saved: Position;
  savedAt: number;
}

type Placed = { record: Activity; position: Position };

/** Follows the activity log into outboxes: clicks on links, and counts that reach a threshold. */
export class WebhookProcessor extends LogFollower<Checkpoint, Slice> {
  private readonly ports: WebhookProcessorPorts;
  private readonly reader: LogReader;
  private wasAtEnd = false;

  constructor(ports: WebhookProcessorPorts) {
    super(ports);
    this.ports = ports;
    this.reader = ports.log.openReader("activity");
  }

  protected async fetch(cursors: Cursor[], waitMs: number): Promise<Fetch<Slice>> {
    if (this.wasAtEnd) await pause(Math.min(waitMs, REST_MS));
    const fetch = { fetchedAt: this.ports.now(), ...(await this.reader.read(cursors, waitMs)) };
    const read = fetch.slices.filter((slice) => slice.kind === "records");
    this.wasAtEnd = read.every(({ atEnd }) => atEnd);
    // After the fetch, so that every webhook is known that is older than these records.
    if (read.some(({ records }) => records.length > 0)) await this.ports.directory.refresh();
    return fetch;
  }

  protected closeReader(): Promise<void> {
    return this.reader.close();
  }

  /** With no place on record it goes on from the end, since nothing says what was sent. */
  protected async findCheckpoint(partition: number): Promise<Checkpoint> {
    const { log, history } = this.ports;
    const told = await readTold(history, partition);
    const { first = 0, end = 0 } = (await heldBy(log, "activity"))[partition] ?? {};
    const position = Math.min(Math.max(told ?? end, first), end);
    if (position !== told) {
      await noteGap(this.ports);
      await writeTold(history, partition, position);
    }
    return { position, saved: position, savedAt: Number.NEGATIVE_INFINITY };
  }

  protected async take(fetched: Slice, own: Checkpoint, { shape: { generation } }: Fetch<Slice>): Promise<void> {
    const { partition } = fetched;
    if (fetched.kind === "out-of-range" || generation !== generationOf(own.position)) return this.locate(partition);
    // Another worker may have had the partition meanwhile, or a new webhook may have moved the place.
    const told =
      fetched.kind === "records" && fetched.records.length > 0 && (await readTold(this.ports.history, partition));
    if (told && told > own.position) return this.locate(partition);
    if (fetched.kind === "unreadable") await noteGap(this.ports);
    const slice = fetched.kind === "unreadable" ? { ...fetched, records: [] } : await this.admit(fetched, own);
    const end = positionOf(generation, slice.nextOffset);
    const hasAdded = await this.fillOutboxes(await this.recordsIn(slice, generation), end);
    own.position = end;
    if (end === own.saved || (!hasAdded && performance.now() - own.savedAt < IDLE_CHECK_MS)) return;
    await writeTold(this.ports.history, partition, end);
    Object.assign(own, { saved: end, savedAt: performance.now() });
  }

  private admit(slice: RecordsSlice, own: Checkpoint): Promise<RecordsSlice> {
    return this.watch.admit<RecordsSlice>(slice, own).catch(async (error) => {
      if (error instanceof Halt && error.code === LOG_TRUNCATED) await noteGap(this.ports);
      throw error;
    });
  }

  /** Without those that a replay has brought from another installation. */
  private async recordsIn(slice: Pick<RecordsSlice, "records" | "partition">, generation: number): Promise<Placed[]> {
    const { codec, partitions } = this.ports;
    return (await codec.decodeActivity(slice.records, slice.partition, partitions)).flatMap((decoded) =>
      decoded.kind !== "record" || decoded.record.producer?.startsWith(IMPORT_PRODUCERS)
        ? []
        : { record: decoded.record, position: positionOf(generation, decoded.offset) },
    );
  }

  /** False if there was nothing for any. */
  private async fillOutboxes(placed: Placed[], end: Position): Promise<boolean> {
    const { directory, history } = this.ports;
    const webhooksOf = memoize((workspace: string): Webhook[] => directory.webhooksOf(workspace));
    const watched = placed.filter(({ record }) => webhooksOf(workspaceOf(record.subject)).length > 0);
    const deliveries = new Map<string, Delivery[]>();
    for (const { record, position } of watched) {
      const takers = webhooksOf(workspaceOf(record.subject)).filter(
        ({ events, createdAt }) => events.includes("link.clicked") && record.time >= createdAt,
      );
      const message = takers.length > 0 && clickMessage(record);
      const event = `${identityOf(record) ?? position} ${record.subject}`;
      if (message) for (const webhook of takers) pushTo(deliveries, webhook.key, newDelivery(webhook, event, message));
    }

    const found = await findReached(this.ports, webhooksOf, { records: watched.map(({ record }) => record), end });
    const reached = new Map(found.map((each) => [reachedKey(each.webhook.key, each.delivery.id), each]));
    if (reached.size > 0) for (const key of (await history.get([...reached.keys()])).keys()) reached.delete(key);
    for (const { webhook, delivery } of reached.values()) pushTo(deliveries, webhook.key, delivery);

    await enqueue(this.ports, deliveries);
    if (reached.size > 0)
      await history.put([...reached.keys()].map((key) => ({ key, stamp: UNSTAMPED, value: STAMP_ONLY })));
    return deliveries.size > 0;
  }
}
