import { DAY_MS } from "../../core/limits.ts";
import { firstArrival } from "../../core/log/codec.ts";
import { checkShape, unreadSlice } from "../../core/log/log-halts.ts";
import { transactionOpen } from "../../core/log/open-transactions.ts";
import { withReader } from "../../core/log/read-log.ts";
import type { EventQuery, FindEvents, FoundEvent } from "../../core/ports/event-finder.ts";
import type { TopicShape } from "../../core/ports/event-log.ts";
import { sharedQueue } from "../../core/queue.ts";
import { workspaceOf } from "../../schemas/access/workspace-names.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { offsetOf, type Position, positionOf } from "../../schemas/log/position.ts";
import { AS_RECORD, eventId, IS_EVENT } from "../archive/archive-rows.ts";
import { rereading } from "../archive/derived-files.ts";
import { between, onDays, type Source } from "../archive/sources.ts";
import { currentShape, type WholeLogPorts } from "../archive/whole-log.ts";
import { literal, recordsIn } from "../sql/sql-text.ts";

const SEARCHES = { running: 2, waiting: 100 };
/** One request reads no further than this, and leaves the rest to the next page. */
const MAX_FILES_READ = 200;
const MAX_LOG_RECORDS_READ = 500_000;

type Page = Awaited<ReturnType<FindEvents>>;

/** Looks in the archive, and then in the part of the log that is not archived yet. */
export function eventFinder(ports: WholeLogPorts): FindEvents {
  const queue = sharedQueue(SEARCHES, "Too many searches for events are waiting.");
  return async (query) => {
    const { events, next } = await queue(workspaceOf(query.subject), () =>
      rereading(() => find(ports, { ...query, limit: query.limit + 1 })),
    );
    return { events: events.slice(0, query.limit), next: events[query.limit]?.position ?? next };
  };
}

async function find(ports: WholeLogPorts, query: EventQuery): Promise<Page> {
  const { archive, log, partitions } = ports;
  const partition = partitionOf(query.subject, partitions);
  const { sources, latest } = await archive.sources(partition);
  const files = onDays(between(sources, query.start), [[Math.floor(query.from / DAY_MS), query.to / DAY_MS]]);
  const archived = await inArchive(ports, files.slice(0, MAX_FILES_READ), query);
  const unread = files[MAX_FILES_READ];
  if (unread) return { events: archived, next: unread.first };
  if (archived.length === query.limit) return { events: archived, next: null };

  const shape = await currentShape(log, "activity", partitions);
  const start = Math.max(query.start, positionOf(shape.generation, await archive.nextOffset(latest, shape.generation)));
  const { events, next } = await inLog(ports, shape, { ...query, start, limit: query.limit - archived.length });
  return { events: [...archived, ...events], next };
}

async function inArchive({ archive, engine }: WholeLogPorts, files: Source[], query: EventQuery) {
  if (files.length === 0) return [];
  const { subject, from, to, start, limit } = query;
  const sql = `
    SELECT ${AS_RECORD}, pos AS position, epoch_ms(arrived) AS "arrivedAt" FROM ${recordsIn(await archive.paths(files))}
    WHERE subject = ${literal(subject)} AND ${IS_EVENT} AND ms >= ${from} AND ms < ${to} AND pos >= ${start}
    ORDER BY pos LIMIT ${limit}`;
  return engine.session((session) => session.all<FoundEvent>(sql));
}

async function inLog({ log, codec, partitions }: WholeLogPorts, shape: TopicShape, query: EventQuery): Promise<Page> {
  const { subject, from, to, start, limit } = query;
  const partition = partitionOf(subject, partitions);
  const at = (offset: number): Position => positionOf(shape.generation, offset);
  const bytes = Buffer.from(subject);
  const events: FoundEvent[] = [];
  return withReader(log, "activity", async (reader) => {
    for (let offset = offsetOf(start); ; ) {
      if (offset - offsetOf(start) >= MAX_LOG_RECORDS_READ) return { events, next: at(offset) };
      const fetched = await reader.read([{ partition, offset }], 0);
      checkShape("activity", shape, fetched.shape);
      const [slice] = fetched.slices;
      if (!slice || (slice.kind === "out-of-range" && offset > slice.held.nextOffset)) return { events, next: null };
      if (slice.kind !== "records") throw unreadSlice("activity", { partition, offset }, slice);

      const likely = slice.records.filter(({ value }) => value.includes(bytes));
      for (const each of await codec.decodeActivity(likely, partition, partitions)) {
        if (each.kind !== "record" || each.record.subject !== subject || each.record.kind === "cut") continue;
        const [{ record }, arrivedAt] = [each, firstArrival(each)];
        const id = eventId(record, { generation: shape.generation, partition }, each.offset);
        if (record.time >= from && record.time < to)
          events.push({ ...record, id, position: at(each.offset), arrivedAt });
      }
      if (slice.atEnd || events.length >= limit) return { events, next: null };
      if (slice.isHeldBack && slice.nextOffset === offset) throw transactionOpen("activity", { partition, offset });
      if (slice.isHeldBack) return { events, next: at(slice.nextOffset) };
      offset = slice.nextOffset;
    }
  });
}
