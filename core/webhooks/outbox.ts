import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { hex } from "../../schemas/history-keys.ts";
import {
  attemptsKey,
  deliveryKey,
  droppedKey,
  rowsOfWebhook,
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
import { DAY_MS, MAX_DELIVERIES, MINUTE_MS } from "../limits.ts";
import type { HistoryRow, HistoryStore } from "../ports/history-store.ts";
import { queuePerHolder } from "../queue.ts";
import { firstRows, readRow } from "../read-rows.ts";
import { numberRow, readNumber } from "./number-rows.ts";

const KEEP_FAILED_MS = 30 * DAY_MS;
const ATTEMPTS_KEPT = 100;
const ROWS_PER_STEP = 1000;
/**
 * A backlog is full at its size only if its receiver is failing, or is far behind. Otherwise a burst, or a processor that
 * catches up, would cost deliveries that the receiver was about to take.
 */
const PATIENCE_MS = { failing: 5 * MINUTE_MS, behind: DAY_MS };
/** Other processes add and take too. A tray that seems full is counted again sooner. */
const RECOUNT_MS = { usual: MINUTE_MS, whenFull: 5000 };

interface Size {
  /** It takes any number for now, and was not counted. */
  isOpen: boolean;
  size: number;
  countedAt: number;
}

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
  /** So that a count of a tray includes all that has been let into it. */
  private readonly inTurn = queuePerHolder({ running: 1, waiting: Number.POSITIVE_INFINITY }, "");
  private readonly sizes = new LRUCache<string, Size>({ max: 10_000 });

  constructor({ history, now }: { history: HistoryStore; now: () => number }, most = MAX_DELIVERIES) {
    this.history = history;
    this.now = now;
    this.most = most;
  }

  /** Those that the backlog has no room for are given up at once. */
  async add(webhook: string, deliveries: Delivery[]): Promise<void> {
    const room = await this.putInto(webhook, "waiting", deliveries);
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
    if (tried.length === 0) return;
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
    const before = await this.attempts(webhook);
    const failingSince = failed.length < tried.length ? null : (before.failingSince ?? time);
    const value = ATTEMPTS_ROW.encode({
      latest: [...attempts, ...before.latest].slice(0, ATTEMPTS_KEPT),
      failingSince,
    });
    await Promise.all([
      this.history.put([{ key: attemptsKey(webhook), stamp: UNSTAMPED, value }]),
      this.discard(tried),
    ]);
  }

  async attempts(webhook: string): Promise<ReturnType<typeof ATTEMPTS_ROW.decode>> {
    const row = await readRow(this.history, attemptsKey(webhook));
    return row ? ATTEMPTS_ROW.decode(row.value) : { latest: [], failingSince: null };
  }

  /** In pages: all that were given up, or those of one id. */
  async *givenUp(webhook: string, id: string | undefined): AsyncIterable<Placed[]> {
    for await (const page of this.history.scan(trayRows(webhook, "failed"), ROWS_PER_STEP)) {
      const wanted = page.map(placedIn).filter((each) => each.id === (id ?? each.id));
      if (wanted.length > 0) yield wanted;
    }
  }

  /** Moves those back, each to start its retries anew. They have had their room, so the backlog takes them all. */
  async resend(webhook: string, id: string | undefined): Promise<void> {
    let moved = 0;
    for await (const page of this.givenUp(webhook, id)) {
      const time = this.now();
      await this.history.put(page.map((each) => this.place(webhook, "waiting", { ...each, attempts: 0 }, time)));
      await this.discard(page);
      moved += page.length;
      // New ones may be given up as fast as these are moved.
      if (moved >= this.most) return;
    }
  }

  /** It stops at the tray's size, which a backlog can be far beyond. */
  async count(webhook: string, tray: Tray): Promise<number> {
    let size = 0;
    for await (const { length } of this.history.keys(trayRows(webhook, tray))) {
      size += length;
      if (size >= this.most) return this.most;
    }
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
    for (const range of rowsOfWebhook(webhook))
      for await (const keys of this.history.keys(range)) await this.discard(keys.map((key) => ({ key })));
    await this.discard([{ key: attemptsKey(webhook) }]);
  }

  private async giveUp(webhook: string, deliveries: Delivery[]): Promise<void> {
    const room = await this.putInto(webhook, "failed", deliveries);
    if (room < deliveries.length) await this.countDropped(webhook, deliveries.length - room);
  }

  private async countDropped(webhook: string, more: number): Promise<void> {
    const key = droppedKey(webhook, this.writer);
    await this.inTurn(webhook, async () => {
      const before = (await readNumber(this.history, key)) ?? 0;
      await this.history.put([numberRow(key, before + more)]);
    });
  }

  /** Writes as many as the tray has room for, and gives their number. */
  private async putInto(webhook: string, tray: Tray, deliveries: Delivery[]): Promise<number> {
    if (deliveries.length === 0) return 0;
    return this.inTurn(webhook, async () => {
      const known = await this.sizeOf(webhook, tray, deliveries.length);
      const taken = known.isOpen ? deliveries : deliveries.slice(0, Math.max(0, this.most - known.size));
      const time = this.now();
      await this.history.put(taken.map((each) => this.place(webhook, tray, each, time)));
      known.size += taken.length;
      return taken.length;
    });
  }

  private async sizeOf(webhook: string, tray: Tray, more: number): Promise<Size> {
    const name = `${webhook} ${tray}`;
    const known = this.sizes.get(name);
    const trustMs = (known?.size ?? 0) + more > this.most ? RECOUNT_MS.whenFull : RECOUNT_MS.usual;
    if (known && Math.abs(this.now() - known.countedAt) <= trustMs) return known;
    const isOpen = tray === "waiting" && (await this.keepsUp(webhook));
    const counted = { isOpen, size: isOpen ? 0 : await this.count(webhook, tray), countedAt: this.now() };
    this.sizes.set(name, counted);
    return counted;
  }

  private async keepsUp(webhook: string): Promise<boolean> {
    const [{ failingSince }, [oldest]] = await Promise.all([this.attempts(webhook), this.page(webhook, "waiting", 1)]);
    const now = this.now();
    return now - (failingSince ?? now) < PATIENCE_MS.failing && now - (oldest?.time ?? now) < PATIENCE_MS.behind;
  }

  private place(webhook: string, tray: Tray, delivery: Delivery, time: number): HistoryRow {
    return rowOf({ ...delivery, key: deliveryKey(webhook, tray, time, this.writer + hex(this.serial++, 10)) });
  }

  private discard(placed: { key: string }[]): Promise<void> {
    return this.history.discard(placed.map(({ key }) => ({ key, stamp: UNSTAMPED })));
  }
}
