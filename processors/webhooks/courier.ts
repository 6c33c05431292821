import type { Directory } from "../../core/access/directory.ts";
import { HOUR_MS, MINUTE_MS } from "../../core/limits.ts";
import type { WebhookSender } from "../../core/ports/webhook-sender.ts";
import { settlesWithin } from "../../core/waiting.ts";
import type { Outbox, Placed } from "../../core/webhooks/outbox.ts";
import type { Webhook } from "../../core/webhooks/webhooks.ts";

/** After each failed attempt. They add up to over a day, and the first five fit in two minutes even if each times out. */
export const RETRY_AFTER_MS = [
  ...[1, 3, 10, 20, 30].map((seconds) => seconds * 1000),
  ...[2, 5, 15, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 4, 8, 9].map((hours) => hours * HOUR_MS),
];
/** For one webhook. */
const AT_ONCE = 32;
/** How long a round waits for its attempts before it goes on with the places that are free. */
const ROUND_MS = 250;
/** After this an errand ends and asks for another, so that webhooks take turns. */
const TURN_MS = 2000;
/**
 * HBase reads past every removed row until a compaction, so most looks begin near where the last one did. A delivery that
 * is written later than the leeway allows waits for the next whole look.
 */
const WHOLE_LOOK_MS = 20_000;
const LEEWAY_MS = 5000;

export interface CourierPorts {
  directory: Directory;
  outbox: Outbox;
  sender: WebhookSender;
  now: () => number;
}

/** Takes deliveries from the outbox to their receivers. Each webhook is an errand of its own, so none waits for another. */
export class Courier {
  private readonly ports: CourierPorts;
  private readonly looks = new Map<string, { from: number; wholeAt: number }>();

  constructor(ports: CourierPorts) {
    this.ports = ports;
  }

  /** Sends what is due. Gives the time until there is more, or undefined if nothing waits. */
  async deliver(key: string, signal: AbortSignal): Promise<number | undefined> {
    const underWay = new Map<string, Promise<unknown>>();
    try {
      return await this.keepSending(key, underWay, signal);
    } finally {
      await Promise.all(underWay.values());
    }
  }

  /** An attempt that is slow stays under way, and holds only its own place. */
  private async keepSending(key: string, underWay: Map<string, Promise<unknown>>, signal: AbortSignal) {
    const { directory, outbox, now } = this.ports;
    const ended: Awaited<ReturnType<Courier["attempt"]>>[] = [];
    const turnEnds = performance.now() + TURN_MS;
    do {
      if (!directory.webhook(key)) await directory.refresh();
      const webhook = directory.webhook(key);
      if (!webhook) {
        this.looks.delete(key);
        return void (await outbox.clear(key));
      }
      const next = signal.aborted ? [] : await this.nextOf(key);
      const due = next
        .filter((each) => each.time <= now() && !underWay.has(each.key))
        .slice(0, AT_ONCE - underWay.size);
      if (due.length + underWay.size === 0) return next[0] && next[0].time - now();
      const begun = due.map((delivery) => {
        const attempt = this.attempt(webhook, delivery, signal).then((outcome) => ended.push(outcome));
        underWay.set(delivery.key, attempt);
        return attempt;
      });
      await settlesWithin(Promise.all(begun.length > 0 ? begun : underWay.values()), ROUND_MS);
      const tried = ended.splice(0);
      // One that a stop has cut off was no attempt.
      await outbox.settle(key, signal.aborted ? tried.filter(({ error }) => error === null) : tried);
      for (const each of tried) underWay.delete(each.key);
    } while (underWay.size > 0 || performance.now() < turnEnds);
    return 0;
  }

  private async nextOf(key: string): Promise<Placed[]> {
    const { outbox, now } = this.ports;
    let look = this.looks.get(key);
    if (!look || performance.now() - look.wholeAt > WHOLE_LOOK_MS) {
      look = { from: 0, wholeAt: performance.now() };
      await outbox.dropOld(key);
    }
    const time = now();
    const next = await outbox.page(key, "waiting", AT_ONCE, look.from);
    this.looks.set(key, { ...look, from: Math.min(next[0]?.time ?? time, time - LEEWAY_MS) });
    return next;
  }

  private async attempt({ url, secret }: Webhook, delivery: Placed, signal: AbortSignal) {
    const { sender, now } = this.ports;
    const { id, message, attempts } = delivery;
    const error = await sender.send({ url, secret, id, body: JSON.stringify(message) }, signal);
    const pauseMs = RETRY_AFTER_MS[attempts];
    return { ...delivery, attempts: attempts + 1, error, retryAt: pauseMs === undefined ? undefined : now() + pauseMs };
  }
}
