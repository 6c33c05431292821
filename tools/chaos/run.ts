import { DAY_MS } from "../../core/limits.ts";
import { pause, waitUntil } from "../../core/waiting.ts";
import { seededRandom } from "../bench/traffic.ts";
import { readArchive } from "./archived.ts";
import { check } from "./checker.ts";
import { Clients } from "./clients.ts";
import { FAULTS, type Fault, FULL_DISK } from "./faults.ts";
import { type Footprint, footprintOf } from "./footprint.ts";
import type { History } from "./history.ts";
import { awaitHealth, createLink, readServed, spoolBytes } from "./probes.ts";
import { openSite, type Site, type SiteOptions } from "./site.ts";
import { BATCH_EVENTS, LINK_KEYS, PAGES, POSTS } from "./workload.ts";

/** After this the run cannot go on. */
const GIVE_UP_MS = 150_000;
/** Some are longer than the 5 seconds after which a worker's partitions are taken over. */
const FAULT_MS = [1000, 2000, 3000, 7000];
/** From starting the command until it is at work, at the least and the most. */
const INTO_RECONCILE_MS = [2000, 3000, 4000];
const SAMPLE_MS = 5000;

export interface Plan extends Omit<SiteOptions, "onCrash"> {
  seed: number;
  /** Taken in rounds, each in a random order. Every other round falls in the middle of reconciles. */
  kinds: string[];
  faults: number;
  eventsPerSecond: number;
  /** The load goes on until both are reached, and all faults are done. */
  leastEvents: number;
  leastMs: number;
  /** A slower recovery is a violation. */
  recoveryMs: number;
  signal: AbortSignal;
  report(line: string): void;
}

export interface Injected {
  kind: string;
  isMidReconcile: boolean;
  recoveryMs: number;
}

export interface Result {
  history: History;
  injected: Injected[];
  footprints: Footprint[];
  violations: string[];
}

/** The stack must be running. It is left so. */
export async function runChaos(plan: Plan): Promise<Result> {
  const violations: string[] = [];
  const site: Site = await openSite({
    ...plan,
    onCrash(worker, how) {
      violations.push(`${worker.name} ended by itself with ${how}. See ${worker.logFile}.`);
      plan.report(violations.at(-1) as string);
      worker.start();
    },
  });
  const workload = { seed: plan.seed, start: Date.now() - 2 * DAY_MS };
  const clients = new Clients(site, workload);
  const { history } = clients;
  const footprints: Footprint[] = [];
  const sampler = setInterval(async () => footprints.push(await footprintOf(site)), SAMPLE_MS);
  try {
    await requireHealth(site, clients, "At the start");
    for (const key of LINK_KEYS) if (!(await createLink(clients, key))) throw new Error("A link could not be made.");
    const loadedUntil = performance.now() + plan.leastMs;
    clients.start(plan.eventsPerSecond);
    const injected = await injectAll(plan, site, clients);
    const acknowledged = (): number => history.batches.filter((each) => each === "acknowledged").length * BATCH_EVENTS;
    while (!plan.signal.aborted && (acknowledged() < plan.leastEvents || performance.now() < loadedUntil))
      await pause(1000);
    await clients.stop();
    clearInterval(sampler);

    const served = await settle(site, clients);
    for (const { kind, recoveryMs } of injected.filter((each) => each.recoveryMs > plan.recoveryMs)) {
      violations.push(`Recovery from "${kind}" took ${(recoveryMs / 1000).toFixed(1)} s.`);
    }
    const archived = await readArchive(site.archiveDir, workload);
    return {
      history,
      injected,
      footprints,
      violations: violations.concat(check({ workload, history, archived, served })),
    };
  } finally {
    clearInterval(sampler);
    await site.close();
    await clients.close();
  }
}

async function injectAll(plan: Plan, site: Site, clients: Clients): Promise<Injected[]> {
  const random = seededRandom(plan.seed);
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)] as T;
  const injected: Injected[] = [];
  for (let round = 0; injected.length < plan.faults; round++) {
    const order = plan.kinds.map((kind, at) => ({ kind, at, turn: random() })).sort((a, b) => a.turn - b.turn);
    for (const { kind, at } of order.slice(0, plan.faults - injected.length)) {
      if (plan.signal.aborted) return injected;
      const [intoReconcileMs, lastsMs] = [pick(INTO_RECONCILE_MS), pick(FAULT_MS)];
      if ((round + at) % 2 === 1 && !site.reconcile.pid) {
        site.reconcile.start();
        await pause(intoReconcileMs);
      }
      const isMidReconcile = site.reconcile.pid !== undefined;
      let recoveryMs = 0;
      const recover = async (): Promise<void> => {
        const from = performance.now();
        await requireHealth(site, clients, `After "${kind}"`);
        recoveryMs = Math.max(recoveryMs, performance.now() - from);
      };
      clients.isDiskFull = kind === FULL_DISK;
      await (FAULTS[kind] as Fault)({ site, clients, pick, last: () => pause(lastsMs), recover });
      clients.isDiskFull = false;

      await recover();
      injected.push({ kind, isMidReconcile, recoveryMs });
      const name = `${kind}${isMidReconcile ? ", in a reconcile" : ""}`;
      plan.report(
        `${new Date().toISOString()} ${injected.length}. ${name}: recovered in ${(recoveryMs / 1000).toFixed(1)} s`,
      );
    }
  }
  return injected;
}

async function requireHealth(site: Site, clients: Clients, when: string): Promise<void> {
  const failing = await awaitHealth(site, clients, GIVE_UP_MS);
  if (failing) throw new Error(`${when}, it was not true within ${GIVE_UP_MS / 1000} s that ${failing}.`);
}

/** Reads the totals as live has them, and again after a last reconcile, which also completes the archive. */
async function settle(site: Site, clients: Clients) {
  await site.reconcile.ended;
  await waitUntil(async () => (await spoolBytes(site)).every((bytes) => bytes === 0), GIVE_UP_MS);
  const quietAt = Date.now();
  const isCounted = async () =>
    (await clients.counts([...PAGES, ...POSTS]))?.every(({ asOf }) => Date.parse(asOf ?? "") > quietAt) ?? false;
  await waitUntil(isCounted, GIVE_UP_MS);
  const live = await readServed(clients, "Before the last reconcile", false);
  const { error } = await site.command<{ error?: object }>("reconcile");
  if (error) throw new Error(`The last reconcile failed: ${JSON.stringify(error)}`);
  return [live, await readServed(clients, "After the last reconcile", true)];
}
