import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { hex } from "../../schemas/history-keys.ts";
import {
  attemptsKey,
  deliveryKey,
  droppedKey,
  outboxRows,
  type Tray,
  timeOfDeliveryKey,
  trayRows,
  UNSTAMPED,
} from "../../schemas/webhooks/webhook-keys.ts";
import {
  ATTEMPTS_ROW,
  type Attempt,
  DELIVERY_ROW,
  type Delivery,
  NUMBER_ROW,
} from "../../schemas/webhooks/webhook-values.ts";
import { sum } from "../collections.ts";
import { firstRows } from "../first-rows.ts";
import { DAY_MS, MAX_DELIVERIES, MINUTE_MS } from "../limits.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";

const KEEP_FAILED_MS = 30 * DAY_MS;
const ATTEMPTS_KEPT = 100;
const ROWS_PER_STEP = 1000;
/** Other processes add and take too. A tray that seems full is counted again sooner. */
const RECOUNT_MS = { usual: MINUTE_MS, whenFull: 5000 };

/** A delivery where it lies. `time` is when it is due, or when it was given up. */
export interface Placed extends Delivery {
  key: string;
  time: number;
}

export const placedIn = ({ key, value }: HistoryRow): Placed => ({
  ...DELIVERY_ROW.decode(value),
  key,
  time: timeOfDeliveryKey(key),
});

export function rowOf({ key, id, message, attempts, error }: Omit<Placed, "time">): HistoryRow {
  return { key, stamp: UNSTAMPED, value: DELIVERY_ROW.encode({ id, message, attempts, error }) };
}

/**
 * What each webhook has yet to get. It lies in history, so nothing that Redis loses is a delivery. One that moves is
 * written before it is taken away, so a crash can only repeat it.
 */
export class Outbox {
  private readonly history: HistoryStore;
  private readonly now: () => number;
  private readonly most: number;
  private readonly writer = randomBytes(6).toString("hex");
  private serial = 0;
  private readonly inTurn = pLimit(1);
  private readonly sizes = new LRUCache<string, { size: number; countedAt: number }>({ max: 10_000 });

  constructor({ history, now }: { history: HistoryStore; now: () => number }, most = MAX_DELIVERIES) {
    this.history = history;
    this.now = now;
    this.most = most;
  }

  /** Those that the backlog has no room for are given up at once. */
  async add(webhook: string, deliveries: Delivery[]): Promise<void> {
    const room = await this.reserve(webhook, "waiting", deliveries.length);
    const time = this.now();
    await this.history.put(deliveries.slice(0, room).map((each) => this.place(webhook, "waiting", each, time)));
    await this.giveUp(
      webhook,
      deliveries.slice(room).map((each) => ({ ...each, error: "The backlog was full" })),
    );
  }

  async page(webhook: string, tray: Tray, count: number, after?: string | number): Promise<Placed[]> {
    return (await firstRows(this.history, trayRows(webhook, tray, after), count)).map(placedIn);
  }

  /** Takes these out of the backlog, and puts each that has failed back for its `retryAt`, or with none gives it up. */
  async settle(webhook: string, tried: (Placed & { retryAt: number | undefined })[]): Promise<void> {
    const failed = tried.filter(({ error }) => error !== null);
    // An erasure may have changed a message while it was on its way.
    const stored = failed.length > 0 ? await this.history.get(failed.map(({ key }) => key)) : undefined;
    const kept = failed.flatMap((each) => {
      const row = stored?.get(each.key);
      return row ? { ...each, message: placedIn(row).message } : [];
    });
    await this.history.put(
      kept.flatMap((each) => (each.retryAt === undefined ? [] : this.place(webhook, "waiting", each, each.retryAt))),
    );
    await this.giveUp(
      webhook,
      kept.filter(({ retryAt }) => retryAt === undefined),
    );
    const time = this.now();
    const attempts = tried.toReversed().map(({ id, message: { type }, attempts, error, retryAt }): Attempt => {
      const status = error === null ? "delivered" : retryAt === undefined ? "failed" : "waiting";
      return { id, type, attempts, error, status, time };
    });
    const value = ATTEMPTS_ROW.encode([...attempts, ...(await this.attempts(webhook))].slice(0, ATTEMPTS_KEPT));
    await Promise.all([
      this.history.put([{ key: attemptsKey(webhook), stamp: UNSTAMPED, value }]),
      this.discard(tried),
    ]);
  }

  /** Newest first. */
  async attempts(webhook: string): Promise<Attempt[]> {
    const row = (await this.history.get([attemptsKey(webhook)])).get(attemptsKey(webhook));
    return row ? ATTEMPTS_ROW.decode(row.value) : [];
  }

  /** Moves those that were given up back, or one of them, as far as the backlog has room. Each starts its retries anew. */
  async resend(webhook: string, id: string | undefined): Promise<void> {
    for await (const page of this.history.scan(trayRows(webhook, "failed"), ROWS_PER_STEP)) {
      const wanted = page.map(placedIn).filter((each) => each.id === (id ?? each.id));
      const moved = wanted.slice(0, await this.reserve(webhook, "waiting", wanted.length));
      const time = this.now();
      await this.history.put(moved.map((each) => this.place(webhook, "waiting", { ...each, attempts: 0 }, time)));
      await this.discard(moved);
      if (moved.length < wanted.length) return;
    }
  }

  async count(webhook: string, tray: Tray): Promise<number> {
    let size = 0;
    for await (const { length } of this.history.keys(trayRows(webhook, tray))) size += length;
    return size;
  }

  /** How many neither tray had room for, or were given up too long ago. */
  async dropped(webhook: string): Promise<number> {
    let count = 0;
    for await (const page of this.history.scan(trayRows(webhook, "dropped")))
      count += sum(page.map(({ value }) => NUMBER_ROW.decode(value)));
    return count;
  }

  async dropOld(webhook: string): Promise<void> {
    const { from } = trayRows(webhook, "failed");
    const { from: to } = trayRows(webhook, "failed", Math.max(0, this.now() - KEEP_FAILED_MS));
    for await (const keys of this.history.keys({ from, to })) {
      await this.discard(keys.map((key) => ({ key })));
      await this.countDropped(webhook, keys.length);
    }
  }

  async clear(webhook: string): Promise<void> {
    for await (const keys of this.history.keys(outboxRows(webhook))) await this.discard(keys.map((key) => ({ key })));
    await this.discard([{ key: attemptsKey(webhook) }]);
  }

  private async giveUp(webhook: string, deliveries: Delivery[]): Promise<void> {
    const room = await this.reserve(webhook, "failed", deliveries.length);
    const time = this.now();
    await this.history.put(deliveries.slice(0, room).map((each) => this.place(webhook, "failed", each, time)));
    if (room < deliveries.length) await this.countDropped(webhook, deliveries.length - room);
  }

  private async countDropped(webhook: string, more: number): Promise<void> {
    const key = droppedKey(webhook, this.writer);
    await this.inTurn(async () => {
      const row = (await this.history.get([key])).get(key);
      const value = NUMBER_ROW.encode((row ? NUMBER_ROW.decode(row.value) : 0) + more);
      await this.history.put([{ key, stamp: UNSTAMPED, value }]);
    });
  }

  /** Gives how many of so many the tray has room for, and counts those in. */
  private async reserve(webhook: string, tray: Tray, wanted: number): Promise<number> {
    if (wanted === 0) return 0;
    const name = `${webhook} ${tray}`;
    let known = this.sizes.get(name);
    const trustMs = (known?.size ?? 0) + wanted > this.most ? RECOUNT_MS.whenFull : RECOUNT_MS.usual;
    if (!known || performance.now() - known.countedAt > trustMs) {
      known = { size: await this.count(webhook, tray), countedAt: performance.now() };
      this.sizes.set(name, known);
    }
    const room = Math.max(0, Math.min(wanted, this.most - known.size));
    known.size += room;
    return room;
  }

  private place(webhook: string, tray: Tray, delivery: Delivery, time: number): HistoryRow {
    return rowOf({ ...delivery, key: deliveryKey(webhook, tray, time, this.writer + hex(this.serial++, 10)) });
  }

  private discard(placed: { key: string }[]): Promise<void> {
    return this.history.discard(placed.map(({ key }) => ({ key, stamp: UNSTAMPED })));
  }
}
