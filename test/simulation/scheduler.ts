import { Outage } from "../../core/errors.ts";
import { intercepted } from "../support/stores.ts";
import { Crash } from "../support/world.ts";

/** Calls that return at once, and so cannot be held. */
const IMMEDIATE = new Set(["backlog", "note", "localPath", "close"]);
const PAGED = new Set(["scan", "keys", "rowNames", "olderIds"]);

/**
 * Runs actors one store call at a time, in an order that the seed decides. Every call is a point at which its actor can
 * crash, lose the reply, or sleep while the others go on.
 */
export class Scheduler {
  actors = [];
  steps = 0;
  trace = [];
  faults = { crashes: 0, outages: 0, sleeps: 0, damageMet: 0 };
  /** Ports whose every call fails, each until a step. */
  downUntil = new Map();
  isCalm = false;

  constructor(random) {
    this.random = random;
    // Some runs are stormy. Calmer ones get further, and have more answers that can be checked.
    this.severity = random.pick([0.2, 0.5, 1]);
  }

  /** `body` gets a function that wraps a store so that its calls are this actor's. A long task needs some `luck`: more turns, and fewer faults in each. */
  async spawn(name, body, luck = 1) {
    const actor = { name, luck, waiting: [], isDead: false, isDone: false, asleepUntil: 0, onChange() {} };
    this.actors.push(actor);
    body((port, target) => this.wrap(actor, port, target))
      .catch((error) => {
        if (error.code === "archive-damaged") this.faults.damageMet++;
        else if (!(error instanceof Crash || error instanceof Outage)) actor.failure = error;
      })
      .finally(() => {
        actor.isDone = true;
        actor.onChange();
      });
    await this.settle(actor);
  }

  count(name) {
    return this.actors.filter((actor) => actor.name === name).length;
  }

  async step() {
    this.steps++;
    const awake = this.actors.filter(({ asleepUntil }) => this.isCalm || asleepUntil <= this.steps);
    if (awake.length === 0) return;
    const actor = this.random.pick(awake.flatMap((each) => Array(each.luck).fill(each)));
    if (this.chance(0.015 / actor.luck)) {
      actor.asleepUntil = this.steps + this.random.int(20, 200);
      this.faults.sleeps++;
      return;
    }
    const [waiting] = actor.waiting.splice(this.random.int(0, actor.waiting.length - 1), 1);
    await this.perform(actor, waiting);
    await this.settle(actor);
  }

  chance(probability) {
    return !this.isCalm && this.random.chance(probability * this.severity);
  }

  async perform(actor, { port, method, call, resolve, reject }) {
    const isDown = !this.isCalm && actor.luck === 1 && (this.downUntil.get(port) ?? 0) > this.steps;
    const fault = this.chance(0.008 / actor.luck)
      ? "crashes"
      : isDown || this.chance(0.008 / actor.luck)
        ? "outages"
        : undefined;
    this.trace.push(`${actor.name} ${port}.${method}${fault ? ` (${fault})` : ""}`);
    if (!fault) return call().then(resolve, reject);
    this.faults[fault]++;
    if (!isDown && this.random.chance(0.5)) await call();
    if (fault === "outages") return reject(new Outage("store-unavailable", "simulated"));
    actor.isDead = true;
    for (const each of [{ reject }, ...actor.waiting.splice(0)]) each.reject(new Crash());
  }

  /** Returns once the actor has ended or waits for a store again. */
  async settle(actor) {
    await new Promise(setImmediate);
    while (!actor.isDone && actor.waiting.length === 0) {
      await new Promise((resolve) => {
        actor.onChange = resolve;
      });
      await new Promise(setImmediate);
    }
    if (actor.failure) throw actor.failure;
    if (actor.isDone && actor.waiting.length === 0) this.actors.splice(this.actors.indexOf(actor), 1);
  }

  wrap(actor, port, target) {
    const hold = (method, call) =>
      new Promise((resolve, reject) => {
        if (actor.isDead) return reject(new Crash());
        actor.waiting.push({ port, method, call, resolve, reject });
        actor.onChange();
      });
    return intercepted(target, (method, args, call) => {
      if (IMMEDIATE.has(method) || (port === "archive" && method === "release")) return call();
      if (method === "openReader") {
        const reader = call();
        return this.wrap(actor, port, () => reader);
      }
      if (PAGED.has(method)) return heldPages(call(), (next) => hold(method, next));
      if (method === "put") return this.putInHalves(args[0], (rows) => hold(method, () => call(rows)));
      return hold(method, call);
    });
  }

  /** A put is not atomic. */
  async putInHalves(rows, put) {
    const shuffled = this.random.shuffle(rows.toSorted((a, b) => (a.key < b.key ? -1 : 1)));
    const half = Math.floor(rows.length / 2);
    if (half > 0) await put(shuffled.slice(0, half));
    await put(shuffled.slice(half));
  }
}

async function* heldPages(pages, hold) {
  const iterator = pages[Symbol.asyncIterator]();
  for (let next = await hold(() => iterator.next()); !next.done; next = await hold(() => iterator.next()))
    yield next.value;
}
