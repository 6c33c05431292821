import { memoize } from "../../core/collections.ts";
import type { TallyhouseError } from "../../core/errors.ts";
import { checkShape } from "../../core/log/log-halts.ts";
import type { Reached } from "../../core/log/truncation.ts";
import type { Cursor, TopicShape } from "../../core/ports/event-log.ts";
import type { Logger } from "../../core/ports/logger.ts";
import type { Activity } from "../../schemas/activity.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";
import { Failures, IDLE_CHECK_MS } from "../failures.ts";
import { LogWatch } from "../log-watch.ts";
import { type Batch, type CountingStores, countBatch } from "./count-batch.ts";
import { findCheckpoint } from "./find-checkpoint.ts";
import { IdKeeper, type IdKeeperPorts } from "./id-keeper.ts";
import { type DecodedRecords, type DecodedSlice, ReadAhead } from "./read-ahead.ts";

export interface CountProcessorPorts extends CountingStores, IdKeeperPorts {
  logger: Logger;
}

/** Follows the activity log into the live store. All that it keeps in memory is a guess at each checkpoint. */
export class CountProcessor {
  private readonly ports: CountProcessorPorts;
  private readonly reader: ReadAhead;
  private readonly watch: LogWatch;
  private readonly places = new Map<number, Reached & { checkedAt: number }>();
  private readonly idKeeperOf = memoize((partition: number) => new IdKeeper(this.ports, partition));

  constructor(ports: CountProcessorPorts) {
    this.ports = ports;
    this.reader = new ReadAhead(ports.log.openReader("activity"), ports);
    this.watch = new LogWatch(ports, "activity");
  }

  /** Fetches once and counts what came. One partition's trouble does not hold up the others, and is returned. */
  async step(partitions: number[], waitMs: number): Promise<Map<number, TallyhouseError>> {
    const failures = new Failures((partition) => this.places.delete(partition));
    const lost = partitions.filter((partition) => !this.places.has(partition));
    await Promise.all(lost.map((partition) => failures.attempt(partition, this.locate(partition))));
    const cursors = this.cursors(partitions);
    if (cursors.length === 0) return failures.byPartition;

    // A partition that was just taken up has an old `asOf` until its first fetch.
    const { shape, slices, fetchedAt } = await this.reader.read(cursors, lost.length > 0 ? 0 : waitMs);
    await Promise.all(slices.map((slice) => failures.attempt(slice.partition, this.count(slice, shape, fetchedAt))));
    return failures.byPartition;
  }

  cursors(partitions: number[]): Cursor[] {
    return partitions.flatMap((partition) => {
      const place = this.places.get(partition);
      return place ? [{ partition, offset: offsetOf(place.position) }] : [];
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.reader.close(), this.watch.close()]);
  }

  private async locate(partition: number): Promise<void> {
    const found = await findCheckpoint(this.ports, partition);
    this.watch.forget(partition);
    if (found) this.places.set(partition, { ...found, checkedAt: Number.NEGATIVE_INFINITY });
  }

  private async count(fetched: DecodedSlice, shape: TopicShape, fetchedAt: number): Promise<void> {
    const { partition } = fetched;
    const place = this.places.get(partition);
    if (!place) return;
    const { position } = place;

    if (fetched.kind !== "records" || shape.generation !== generationOf(position)) {
      // A reconcile or a replay may have carried the checkpoint past the trouble.
      await this.locate(partition);
      if (this.places.get(partition)?.position !== position) return;
    }
    checkShape("activity", { generation: generationOf(position), partitions: this.ports.partitions }, shape);
    const slice = await this.watch.admit<DecodedRecords>(fetched, place);
    if (slice.nextOffset === offsetOf(position) && Math.abs(fetchedAt - place.checkedAt) < IDLE_CHECK_MS) return;

    const isFirstLook = place.checkedAt === Number.NEGATIVE_INFINITY;
    const witness = slice.witness ?? (isFirstLook ? await this.watch.missingWitness(partition, place) : undefined);
    for (const batch of this.batchesOf({ ...slice, witness }, position, fetchedAt)) {
      if (!(await countBatch(this.ports, this.idKeeperOf(partition), batch))) return void this.places.delete(partition);
      this.places.set(partition, { position: batch.to, witness: batch.witness ?? place.witness, checkedAt: fetchedAt });
    }
  }

  /** Divides a slice at its cuts. */
  private batchesOf(slice: DecodedRecords, from: Position, fetchedAt: number): Batch[] {
    const { partition, witness } = slice;
    const generation = generationOf(from);
    const batches: Batch[] = [];
    const arrivalOf = arrivalsIn(slice);
    let open: Batch = { partition, from, to: from, records: [], arrivalOf, endsEpoch: false, asOf: undefined, witness };
    for (const decoded of slice.records) {
      open.asOf = decoded.arrivedAt;
      if (decoded.kind === "malformed") {
        this.ports.logger.warn({ partition, offset: decoded.offset, reason: decoded.reason }, "dead letter");
      } else if (decoded.record.kind === "cut") {
        const cut = positionOf(generation, decoded.offset + 1);
        batches.push({ ...open, to: cut, endsEpoch: true });
        open = { ...open, from: cut, records: [] };
      } else {
        open.records.push(decoded.record);
      }
    }
    const asOf = slice.atEnd ? fetchedAt : open.asOf;
    return [...batches, { ...open, to: positionOf(generation, slice.nextOffset), asOf }];
  }
}

/** Few batches ask, so the index is made when one does. */
function arrivalsIn({ records }: DecodedRecords): Batch["arrivalOf"] {
  let arrivals: Map<Activity, number> | undefined;
  return (record) => {
    arrivals ??= new Map(records.flatMap((each) => (each.kind === "record" ? [[each.record, each.arrivedAt]] : [])));
    return arrivals.get(record) as number;
  };
}
