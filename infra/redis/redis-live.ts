import { createHash } from "node:crypto";
import { chunks, pushTo } from "../../core/collections.ts";
import { unlessOutage } from "../../core/errors.ts";
import type {
  EpochCells,
  LiveChanges,
  LiveFloor,
  LiveQuery,
  LiveStore,
  LiveView,
} from "../../core/ports/live-store.ts";
import { compactJournal, firstCompactionLength, journalLines, readJournal } from "../../core/row-journal.ts";
import type { Position } from "../../schemas/position.ts";
import { flatten, type RedisConnection } from "./redis-connection.ts";

/** Lua's JSON has no empty list, and gives `{}` for one. */
type List<T> = T[] | Record<string, never>;
const listOf = <T>(list: List<T>): T[] => (Array.isArray(list) ? list : []);

interface ReadReply {
  state: [checkpoint: string, epochs: string, catchUpTo: string, asOf: string, idsOpenedAt: string];
  idCount: number;
  rows: List<[row: string, epoch: string, journal: string]>;
  entries: List<[number, string]>;
  ids: List<[number, string]>;
}

export class RedisLive implements LiveStore {
  private readonly redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.redis = redis;
  }

  async read(partition: number, query: LiveQuery): Promise<LiveView | undefined> {
    const { rows = [], entries = [], ids = [] } = query;
    const text = await this.redis.script<string | null>("read", partition, { rows, entries, ids });
    if (text === null) return undefined;
    const reply: ReadReply = JSON.parse(text);
    const [checkpoint, starts, catchUpTo, asOf, idsOpenedAt] = reply.state;
    const epochs = starts.split(",").map(Number);
    const found = new Map<string, EpochCells[]>();
    for (const [row, epoch, journal] of listOf(reply.rows)) {
      pushTo(found, row, { epoch: Number(epoch), cells: readJournal(journal) });
    }
    return {
      state: {
        checkpoint: Number(checkpoint),
        epochs,
        floor: epochs[0] as Position,
        catchUpTo: Number(catchUpTo),
        asOf: Number(asOf),
        idWindow: { openedAt: Number(idsOpenedAt), size: reply.idCount },
      },
      rows: found,
      entries: byName(entries, reply.entries),
      ids: byName(ids, reply.ids),
    };
  }

  async start(partition: number, floor: LiveFloor, catchUpTo: Position): Promise<void> {
    await this.redis.script("start", partition, { ...floorRequest(floor), catchUpTo: String(catchUpTo) });
  }

  async apply(partition: number, from: Position, changes: LiveChanges): Promise<boolean> {
    const journals: (string | number)[] = [];
    for (const [row, cells] of changes.rows) journals.push(row, journalLines(cells), firstCompactionLength(row));
    const reply = await this.redis.script<string[] | null>("apply", partition, {
      from: String(from),
      checkpoint: String(changes.checkpoint),
      asOf: String(changes.asOf),
      journals,
      entries: flatten(changes.entries),
      ids: flatten(changes.ids),
      openIdWindowAt: changes.openIdWindowAt?.toString(),
      endsEpoch: changes.endsEpoch,
    });
    // A journal that misses its compaction is due again at its next append.
    if (reply) await unlessOutage(this.compact(partition, reply));
    return reply !== null;
  }

  async raiseFloor(partition: number, floor: LiveFloor): Promise<void> {
    await this.redis.script("raise-floor", partition, floorRequest(floor));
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

function byName(names: string[], found: List<[number, string]>): Map<string, string> {
  return new Map(listOf(found).map(([index, value]) => [names[index] as string, value]));
}
