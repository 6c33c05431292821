import type { FilterBuilder } from "../../core/counts/id-filters.ts";
import { MAX_CLOCK_LEAD_MS } from "../../core/limits.ts";
import type { Codec } from "../../core/log/codec.ts";
import { withReader } from "../../core/log/read-log.ts";
import type { EventLog } from "../../core/ports/event-log.ts";
import { isCounted } from "../../schemas/activity.ts";
import type { Times } from "../../schemas/counts/id-memory.ts";
import { idEntry } from "../../schemas/counts/live-values.ts";
import { generationOf, offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";

/** Of one partition, in which nothing is counted meanwhile. */
const MAX_RECORDS_READ_AGAIN = 500_000;

export interface SkippedPorts {
  log: EventLog;
  codec: Codec;
  partitions: number;
  now: () => number;
}

/** Records that live has passed without counting them: it was wiped, or a reconcile overtook it. */
export interface Skipped {
  partition: number;
  from: Position;
  to: Position;
  /** As the floor has them. */
  idTimes: number[] | undefined;
}

/** Adds the ids of the last of them, as far as the log still has those. Gives the times of the rest, if there are any. */
export async function readSkippedIds(ports: SkippedPorts, skipped: Skipped, ids: FilterBuilder): Promise<Times | null> {
  const { partition, from, to, idTimes = [0, Number.POSITIVE_INFINITY] } = skipped;
  const [generation, end] = [generationOf(to), offsetOf(to)];
  const firstHeld = end === 0 ? 0 : ((await ports.log.ranges("activity"))[partition]?.firstOffset ?? end);
  const start = Math.max(from, positionOf(generation, Math.max(firstHeld, end - MAX_RECORDS_READ_AGAIN)));

  let firstArrival: number | undefined;
  let offset = offsetOf(start);
  await withReader(ports.log, "activity", async (reader) => {
    while (offset < end) {
      const { shape, slices } = await reader.read([{ partition, offset }], 0);
      const [slice] = slices;
      if (shape.generation !== generation || slice?.kind !== "records" || slice.nextOffset === offset) break;
      const records = slice.records.filter((record) => record.offset < end);
      firstArrival ??= records[0]?.arrivedAt;
      for (const each of await ports.codec.decodeActivity(records, partition, ports.partitions)) {
        if (each.kind !== "record" || each.record.id === null || !isCounted(each.record)) continue;
        ids.add(idEntry(each.record.subject, each.record.id), each.record.time);
      }
      offset = slice.nextOffset;
    }
  });

  const [earliest, latest] = idTimes;
  const isAllRead = offset >= end && start <= Math.max(from, positionOf(1, 0));
  if (isAllRead || earliest === undefined || latest === undefined) return null;
  // No event's time is far ahead of its arrival, and the unread ones arrived before the first that was read.
  const arrivedBy = offset >= end ? firstArrival : undefined;
  const reach = (arrivedBy ?? (Number.isFinite(latest) ? latest : ports.now())) + MAX_CLOCK_LEAD_MS;
  return [earliest, Math.max(earliest, Math.min(latest, reach))];
}
