import pLimit from "p-limit";
import type { Topic } from "../../schemas/avro.ts";
import { generationOf, offsetOf, type Position } from "../../schemas/log/position.ts";
import { type Witness, witnessOf } from "../../schemas/log/witness.ts";
import { unlessOutage } from "../errors.ts";
import type { EventLog, LogReader, RecordsSlice, Slice } from "../ports/event-log.ts";
import type { HistoryStore } from "../ports/history-store.ts";
import { LOG_TRUNCATED, unreadSlice } from "./log-halts.ts";
import { transactionOpen, USUAL_TRANSACTION_MS } from "./open-transactions.ts";
import { haltAt, noteTruncation, type Reached, readTruncation, stillHolds } from "./truncation.ts";

/** How soon a processor hears that another stage has found the log truncated. */
const RECHECK_MS = 10_000;

export interface WatchPorts {
  log: EventLog;
  history: HistoryStore;
  now: () => number;
}

type Readable = Omit<RecordsSlice, "records">;

/** Decides whether a processor may go on from its checkpoint with a slice that it has fetched. */
export class LogWatch {
  private readonly history: HistoryStore;
  private readonly topic: Topic;
  private readonly now: () => number;
  private readonly reader: LogReader;
  private readonly inTurn = pLimit(1);
  private readonly checked = new Map<number, { term: number; at: number }>();
  private readonly heldBack = new Map<number, { position: Position; since: number }>();

  constructor({ log, history, now }: WatchPorts, topic: Topic) {
    this.history = history;
    this.topic = topic;
    this.now = now;
    this.reader = log.openReader(topic);
  }

  /** Gives the slice back, or throws what the stage must wait for. */
  async admit<T extends Readable>(slice: T | Exclude<Slice, RecordsSlice>, reached: Reached): Promise<T> {
    const { partition } = slice;
    const cursor = { partition, offset: offsetOf(reached.position) };
    if (slice.kind !== "records") {
      const halt = unreadSlice(this.topic, cursor, slice);
      const place = { topic: this.topic, partition };
      throw halt.code === LOG_TRUNCATED ? await noteTruncation(this.history, place, reached.position) : halt;
    }
    const last = this.checked.get(partition);
    if (last?.term !== slice.term || Math.abs(this.now() - last.at) > RECHECK_MS) {
      await this.check(partition, reached);
      this.checked.set(partition, { term: slice.term, at: this.now() });
    }
    if (slice.isHeldBack && slice.nextOffset === cursor.offset && this.isStuck(partition, reached.position)) {
      throw transactionOpen(this.topic, cursor);
    }
    return slice;
  }

  /** For a checkpoint that has none, as those of version 0.1 do. Undefined if the log has trimmed the record before it. */
  async missingWitness(partition: number, { position, witness }: Reached): Promise<Witness | undefined> {
    const [generation, offset] = [generationOf(position), offsetOf(position) - 1];
    if (witness || offset < 0) return undefined;
    const { shape, slices } = await this.inTurn(() => this.reader.read([{ partition, offset }], 0));
    const record = slices[0]?.kind === "records" ? slices[0].records[0] : undefined;
    return shape.generation === generation && record?.offset === offset ? witnessOf(generation, record) : undefined;
  }

  /** For a checkpoint that the processor has not reached by itself, whose witness is yet to be checked. */
  forget(partition: number): void {
    this.checked.delete(partition);
  }

  close(): Promise<void> {
    return this.reader.close();
  }

  private async check(partition: number, { position, witness }: Reached): Promise<void> {
    const place = { topic: this.topic, partition };
    if (witness && !(await this.inTurn(() => stillHolds(this.reader, partition, witness)))) {
      throw await noteTruncation(this.history, place, position);
    }
    const known = await unlessOutage(readTruncation(this.history, place, generationOf(position)));
    if (known && !known.isAccepted) throw haltAt(place, known.position);
  }

  private isStuck(partition: number, position: Position): boolean {
    const held = this.heldBack.get(partition);
    if (held?.position === position) return performance.now() - held.since > USUAL_TRANSACTION_MS;
    this.heldBack.set(partition, { position, since: performance.now() });
    return false;
  }
}
