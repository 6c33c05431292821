import { createHash } from "node:crypto";
import { chunks } from "../../core/collections.ts";
import { BUCKET_BOARDS_KEEP_MS } from "../../core/counts/boards.ts";
import { compactJournal, firstCompactionLength, journalLines } from "../../core/counts/row-journal.ts";
import { unlessOutage } from "../../core/errors.ts";
import type { LiveChanges, LiveFloor, LiveQuery, LiveStore, LiveView } from "../../core/ports/live-store.ts";
import { type Cells, isBucketBoard } from "../../schemas/counts/rows.ts";
import type { Position } from "../../schemas/log/position.ts";
import { type ReadReply, viewOf } from "./read-reply.ts";
import { flatten, type RedisConnection } from "./redis-connection.ts";

export class RedisLive implements LiveStore {
  private readonly redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.redis = redis;
  }

  async read(partition: number, query: LiveQuery): Promise<LiveView | undefined> {
    return (await this.readMany(new Map([[partition, query]]))).get(partition);
  }

  async readMany(queries: Map<number, LiveQuery>): Promise<Map<number, LiveView>> {
    const views = new Map<number, LiveView>();
    if (queries.size === 0) return views;
    const requestFor = (some: LiveQuery[]): [object] => [
      some.map((query) => ({ rows: [], entries: [], ids: [], ...query })),
    ];
    const texts = await this.redis.scriptOver("read", [...queries], requestFor);
    const replies = texts.flatMap((text): (ReadReply | false)[] => JSON.parse(String(text)));
    for (const [index, [partition, query]] of [...queries].entries()) {
      const reply = replies[index];
      if (reply) views.set(partition, viewOf(reply, query));
    }
    return views;
  }

  async start(partition: number, floor: LiveFloor, catchUpTo: Position): Promise<void> {
    const request = { ...floorRequest(floor), catchUpTo: String(catchUpTo) };
    while ((await this.redis.script<number>("start", partition, request)) === 0);
  }

  async apply(partition: number, from: Position, changes: LiveChanges): Promise<boolean> {
    const journals: (string | number)[] = [];
    for (const [row, cells] of changes.rows) journals.push(row, journalLines(cells), firstCompactionLength(row));
    const { idMemory } = changes;
    const request = {
      from: String(from),
      checkpoint: String(changes.checkpoint),
      asOf: String(changes.asOf),
      journals,
      entries: flatten(changes.entries),
      ids: flatten(changes.ids),
      unsorted: changes.sorted?.removed ?? [],
      sorted: changes.sorted?.added.flatMap((name) => ["0", name]) ?? [],
      boards: [...(changes.scores ?? [])].map(([name, additions]) => boardRequest(name, additions)),
      openIdWindowAt: changes.openIdWindowAt?.toString(),
      idMemory: idMemory && {
        before: idMemory.before,
        after: idMemory.after,
        added: idMemory.addedFilter?.name,
        removed: idMemory.removedFilters,
      },
      endsEpoch: changes.endsEpoch,
    };
    const filter = idMemory?.addedFilter ? [idMemory.addedFilter.bytes] : [];
    const [bytes] = await this.redis.scriptOver("apply", [[partition, request]], () => [request, ...filter]);
    const reply = (bytes as unknown as Buffer[] | null)?.map(String) ?? null;
    // A journal that misses its compaction is due again at its next append.
    if (reply) await unlessOutage(this.compact(partition, reply));
    return reply !== null;
  }

  async raiseFloor(partition: number, floor: LiveFloor): Promise<void> {
    await this.redis.script("raise-floor", partition, floorRequest(floor));
  }

  async forgetIds(partition: number, ids: string[]): Promise<void> {
    await this.redis.script("ids", partition, { forget: ids });
  }

  async idFilter(partition: number, filter: string): Promise<Buffer | undefined> {
    const [bytes] = await this.redis.scriptOver("ids", [[partition, filter]], () => [{ filter }]);
    return bytes ?? undefined;
  }

  async *olderIds(partition: number): AsyncIterable<[string, string][]> {
    for await (const page of this.redis.pages("ids", partition)) yield [...chunks(page, 2)] as [string, string][];
  }

  rowNames(partition: number, epoch: Position): AsyncIterable<string[]> {
    return this.redis.pages("row-names", partition, { epoch: String(epoch) });
  }

  async sweep(partition: number): Promise<void> {
    while ((await this.redis.script<number>("sweep", partition, {})) === 1);
  }

  private async compact(partition: number, [epoch, ...due]: string[]): Promise<void> {
    if (due.length === 0) return;
    const journals = [...chunks(due, 2)].map(([row, text = ""]) => [
      row,
      createHash("sha1").update(text).digest("hex"),
      compactJournal(text),
    ]);
    await this.redis.script("compact", partition, { epoch, journals });
  }
}

function floorRequest({ position, entries }: LiveFloor): object {
  return { floor: String(position), entries: flatten(entries) };
}

function boardRequest(name: string, additions: Cells): unknown[] {
  const flat: string[] = [];
  for (const [subject, count] of additions) flat.push(String(count), subject);
  return [name, isBucketBoard(name) ? BUCKET_BOARDS_KEEP_MS : 0, flat];
}
