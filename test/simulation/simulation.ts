import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { verify } from "../../app/batch/batch-runs.ts";
import { Analyst, ENDLESS_PATIENCE } from "../../batch/analytics/analyst.ts";
import { Archive } from "../../batch/archive/archive.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { erase } from "../../batch/corrections/erasure/erase.ts";
import { beginErasure } from "../../batch/corrections/erasure/erasures.ts";
import { newRunId } from "../../batch/reconcile/plans.ts";
import { reconcilePartition } from "../../batch/reconcile/reconcile.ts";
import { MemoryCache } from "../../infra/embedded/memory-cache.ts";
import { CountProcessor } from "../../processors/counts/count-processor.ts";
import { Producer } from "../../producers/spool/producer.ts";
import { Shipper } from "../../producers/spool/shipper.ts";
import { bareName, storedName, workspaceOf } from "../../schemas/access/workspace-names.ts";
import { AVRO_TYPES } from "../../schemas/avro.ts";
import { memberRow } from "../../schemas/counts/rows.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { offsetOf } from "../../schemas/log/position.ts";
import { readBreakdown } from "../../serving/counts/breakdown.ts";
import { readCounts } from "../../serving/counts/counts.ts";
import { listMembers, membersOf } from "../../serving/counts/members.ts";
import { MergedRows } from "../../serving/counts/merged-rows.ts";
import { readSeries } from "../../serving/counts/series.ts";
import { readTop } from "../../serving/counts/top.ts";
import { asNaive, naiveAnalytics, randomQuestion } from "../support/naive-analytics.ts";
import { isTakenBack, naiveBreakdown, naiveCounts, naiveSeries, naiveTop, naiveWords } from "../support/naive-model.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { queryTables, SUMS, servedSums } from "../support/tables.ts";
import { openWorld, times } from "../support/world.ts";
import { ForgetfulLive } from "./forgetful-live.ts";
import { Scheduler } from "./scheduler.ts";
import { withShortScans } from "./short-scans.ts";
import { CLIENT_SUBJECT, OWN_SUBJECTS, randomCorrection, randomEvent, SUBJECTS, SUM, TWIN } from "./traffic.ts";

const PARTITIONS = [0, 1];
const TIME_ZONE = "Asia/Kathmandu";
const START = "2024-03-05T12:00:00+05:45";
const HOUR = 3600 * 1000;
const ERASED = "z";
const CLOCK_STEPS = [-HOUR, -3000, 3000, HOUR, 240 * HOUR];
const ASKED_ABOUT = {
  workspaces: ["default", TWIN],
  metrics: ["click", "like", SUM.name],
  values: { kind: ["post", "link"], subject: SUBJECTS.map(bareName), country: ["BR", "PT"], "p.plan": ["pro", "free"] },
};
/** How many of each actor run at once. */
const CAST = { produce: 1, ship: 2, count: 2, reconcile: 2, archive: 1, read: 2, analyse: 1 };
const SPAWN_CHANCE = { produce: 0.3, ship: 0.3, count: 0.5, reconcile: 0.03, archive: 0.004, read: 0.5, analyse: 0.02 };

/** The production stages on the embedded stores, under faults, with every answer checked against the naive model. */
export async function simulate(seed, steps, { erases = false } = {}) {
  const env = { TALLYHOUSE_TIME_ZONE: TIME_ZONE, TALLYHOUSE_BATCH_MEMORY_MB: "128", TALLYHOUSE_KEEP_LOG_DAYS: "0" };
  const simulation = new Simulation(
    await openWorld({ partitions: PARTITIONS.length, now: START, env }),
    seededRandom(seed),
  );
  try {
    await simulation.run(steps, erases);
    await simulation.checkRecovery();
  } catch (error) {
    error.message = `Seed ${seed}, after:\n${simulation.scheduler.trace.slice(-25).join("\n")}\n\n${error.message}`;
    throw error;
  }
  const { scheduler, seen } = simulation;
  return { trace: scheduler.trace, seen: { ...seen, ...scheduler.faults } };
}

function likesIn(log, subject) {
  const identities = log.map(({ producer, sequence }) => `${producer} ${sequence}`);
  const standing = log.filter((each, at) => identities.indexOf(identities[at]) === at && !isTakenBack(each, log));
  const words = naiveWords(standing).filter((word) => word.subject === subject && word.metric === "like");
  return words.map(({ member, time }) => ({ name: member, time }));
}

class Simulation {
  logs = PARTITIONS.map(() => []);
  acknowledged = [];
  voids = [];
  members = ["a", "b", "c", ERASED];
  /** Odd from the first rewritten file until the erasure has finished. */
  erasurePhase = 0;
  mayDamage = true;
  damaged = undefined;
  live = new ForgetfulLive();
  seen = {
    exactAnswers: 0,
    partialAnswers: 0,
    exactAnalyses: 0,
    wipes: 0,
    rollbacks: 0,
    reconciles: 0,
    overlaps: 0,
    redelivered: 0,
    voids: 0,
    unvoids: 0,
    erasedWords: 0,
    shortScans: 0,
    movedClocks: 0,
    unsureResends: 0,
  };

  constructor(world, random) {
    Object.assign(this, { world, random, scheduler: new Scheduler(random) });
    world.backing.live = this.live.store;
    const isCut = () => this.scheduler.chance(0.3) && ++this.seen.shortScans;
    world.backing.history = withShortScans(world.backing.history, random, isCut);
    // So few that the client's ids are resent from the windows, from the filters and from beyond them.
    world.installation.idLimits = { perWindow: random.pick([2, 100, 100]), fingerprints: random.pick([4, 100]) };
    // So few that the catalog moves on, the job takes several steps, and a check takes only a part of old history.
    Object.assign(world.installation, { maxLooseFiles: random.pick([2, 16]), leastChecked: random.pick([5, 1000]) });
    world.installation.engine.rowsPerStep = random.pick([40, 100_000]);
    // No claim holds, so shippers overtake each other as they do when one is taken for dead.
    world.hooks.set("spool.claim", (claim, shipper, maxBytes) => claim(shipper, maxBytes, 0));
    world.hooks.set("log.append", async (append, topic, byPartition) => {
      for (const [partition, records] of topic === "activity" ? byPartition : []) {
        this.logs[partition].push(...records.map(({ value }) => AVRO_TYPES.activity.fromBuffer(value.subarray(5))));
      }
      return append();
    });
  }

  async run(steps, erases) {
    const { scheduler, world } = this;
    await world.process();
    while (scheduler.steps < steps) await this.tick();
    this.mendFile();
    this.mayDamage = false;
    if (erases) await this.runErasure();
    scheduler.isCalm = true;
    while (scheduler.actors.length > 0) await scheduler.step();
  }

  async tick(cast = CAST) {
    const { scheduler, random, world } = this;
    world.clock.time += 100;
    for (const [role, most] of Object.entries(cast)) {
      if (scheduler.count(role) >= most || !random.chance(SPAWN_CHANCE[role])) continue;
      // Only a reconcile that gets through ends the doubts, after which answers can be checked again.
      const luck = role === "reconcile" || role === "analyse" ? random.pick([1, 8, 8]) : 1;
      await scheduler.spawn(role, (wrap) => this[role]({ ...this.portsOf(wrap), now: this.clockFor(role) }), luck);
    }
    await this.disturb();
    await scheduler.step();
  }

  /** The person falls silent, and is erased while everything else goes on. An attempt that dies is followed by another. */
  async runErasure() {
    const { scheduler, world } = this;
    this.members.pop();
    while (scheduler.count("produce") > 0) await this.tick({});
    await world.installation.shipper.drain();
    const erasure = await beginErasure(world.installation, { workspace: "default", actor: ERASED });
    world.hooks.set("archive.replace", (replace, name) => {
      if (name.startsWith("activity/")) this.erasurePhase = 1;
      return replace();
    });
    const purgeFolder = async () => ({ rejectedRows: 0, unreached: [] });
    const attempt = async (wrap) => {
      const waits = { async awaitLive() {}, async awaitFeeds() {}, async awaitWebhooks() {} };
      const ports = { ...this.portsOf(wrap), ...waits, purgeFolder };
      this.seen.erasedWords = (await erase(ports, erasure, { trimLog: true })).removed.words;
      this.erasurePhase = 2;
    };
    while (this.erasurePhase < 2) {
      if (scheduler.count("erase") === 0) await scheduler.spawn("erase", attempt, 24);
      await this.tick();
    }
    for (const end = scheduler.steps + 200; scheduler.steps < end; ) await this.tick();
  }

  async disturb() {
    const { scheduler, random, live, seen } = this;
    if (scheduler.chance(0.002))
      scheduler.downUntil.set(random.pick(["history", "history", "live", "log"]), scheduler.steps + 40);
    if (this.damaged?.until < scheduler.steps) this.mendFile();
    if (this.mayDamage && !this.damaged && scheduler.chance(0.004)) await this.damageFile();
    if (!scheduler.chance(0.003)) return;
    const isWipe = random.chance(0.4);
    await live.rollBackTo(isWipe ? 0 : Math.max(0, live.journal.length - random.int(1, 15)));
    if (random.chance(0.5))
      this.world.backing.cache = new MemoryCache(this.world.settings.cache, this.world.options.now);
    seen[isWipe ? "wipes" : "rollbacks"]++;
    scheduler.trace.push(isWipe ? "live is wiped" : "live is rolled back");
  }

  /** Flips one bit anywhere in a file of the archive, until a backup is restored. */
  async damageFile() {
    const { random, scheduler, world } = this;
    const names = (await world.backing.archive.list("activity")).sort();
    if (names.length === 0) return;
    const path = await world.backing.archive.localPath(random.pick(names));
    const [sound, bytes] = [readFileSync(path), readFileSync(path)];
    bytes[Math.floor((random.int(0, 9999) / 10_000) * bytes.length)] ^= 1 << random.int(0, 7);
    writeFileSync(path, bytes);
    this.damaged = { path, sound, until: scheduler.steps + 80 };
    scheduler.trace.push("a file is damaged");
  }

  mendFile() {
    if (this.damaged) writeFileSync(this.damaged.path, this.damaged.sound);
    this.damaged = undefined;
  }

  /** Some processes of the stages start with a wrong clock. */
  clockFor(role) {
    const step =
      role !== "read" && role !== "analyse" && this.scheduler.chance(0.04) ? this.random.pick(CLOCK_STEPS) : 0;
    if (step !== 0) this.seen.movedClocks++;
    return () => this.world.clock.time + step;
  }

  portsOf(wrap) {
    const { installation, stores } = this.world;
    const ports = Object.fromEntries(
      ["log", "live", "cache", "history", "spool"].map((port) => [port, wrap(port, () => stores[port])]),
    );
    const archive = new Archive(
      wrap("archive", () => stores.archive),
      installation.engine,
    );
    return { ...installation, ...ports, archive, async warm() {} };
  }

  async produce({ spool, partitions }) {
    const producer = new Producer(spool, partitions);
    for (let sends = this.random.int(1, 5); sends > 0; sends--) {
      const { random, acknowledged, voids, seen } = this;
      const now = Date.parse(START);
      const isCorrection = acknowledged.length > 0 && random.chance(0.06);
      const events = isCorrection
        ? [randomCorrection(random, now, acknowledged, voids)]
        : times(random.int(1, 3), () => randomEvent(random, now, this.members));
      const token = await producer.send(events);
      const first = Math.max(...token.sequences.values()) - events.length + 1;
      acknowledged.push(...events.map((event, at) => ({ ...event, producer: token.producer, sequence: first + at })));
      const [{ kind, subject, body }] = events;
      if (kind === "void") voids.push({ subject, ...JSON.parse(body) });
      if (isCorrection) seen[`${kind}s`]++;
    }
  }

  async ship(ports) {
    await new Shipper(ports).step();
  }

  async count(ports) {
    const processor = new CountProcessor(ports);
    for (let steps = this.random.int(1, 30); steps > 0; steps--) {
      for (const failure of (await processor.step(PARTITIONS, 0)).values()) {
        // A floor that history cannot be asked for leaves the processor looking at a trimmed log. It tries again.
        if (failure.code !== "offsets-deleted") expect(failure.code).toBe("store-unavailable");
      }
    }
  }

  async reconcile(ports) {
    const { random, seen, scheduler } = this;
    const awaitLive = async (partition, cut) => {
      for (let polls = random.int(0, 8); polls > 0; polls--) {
        if ((await ports.live.read(partition, {}))?.state.checkpoint >= cut) return;
      }
    };
    if (scheduler.count("reconcile") > 1) seen.overlaps++;
    const job = {
      run: newRunId(0),
      partition: random.pick(PARTITIONS),
      full: random.chance(0.2),
      checks: random.chance(0.3),
    };
    await reconcilePartition({ ...ports, awaitLive }, job);
    seen.reconciles++;
  }

  archive(ports) {
    return archiveAll(ports, ["activity"]);
  }

  async read(ports) {
    // No answer about a post can be checked while its files are being rewritten.
    if (this.erasurePhase === 1) return this.checkCounts(ports, this.random.pick(["link:a", "link:b"]));
    const subject = this.random.pick(SUBJECTS);
    if (this.random.chance(0.2))
      return this.checkWord(ports, this.random.pick(["post:1", "post:2", storedName(TWIN, "post:1")]));
    await (this.random.chance(0.7) ? this.checkCounts(ports, subject) : this.checkSeries(ports, subject));
  }

  /** One tail, through whatever happens while it is asked. */
  async analyse(ports, questions = this.random.int(1, 12)) {
    const analyst = new Analyst(ports, { memoryMb: 128, queryMs: 60_000 });
    try {
      for (let asked = 0; asked < questions; asked++) await this.checkAnalysis(analyst);
    } finally {
      await analyst.close();
    }
  }

  async checkAnalysis(analyst) {
    const question = randomQuestion(this.random, { ...ASKED_ABOUT, now: Date.parse(START) });
    const phase = this.erasurePhase;
    const answer = await analyst.ask(question, ENDLESS_PATIENCE);
    if (answer.reasons.some((reason) => reason !== "behind") || phase === 1 || phase !== this.erasurePhase) return;
    const log = analyst.tail.view.partitions.flatMap(({ partition, position }) =>
      this.logIn(partition).slice(0, offsetOf(position)),
    );
    expect(asNaive(answer, question), JSON.stringify(question)).toEqual(naiveAnalytics(log, new Map(), question));
    this.seen.exactAnalyses++;
  }

  /** Asks a question, and gives its answer with the log as it was at the position that the answer stands for. */
  async ask(ports, subject, question) {
    const rows = new MergedRows(ports);
    const phase = this.erasurePhase;
    let position;
    const answer = await question({
      async read(names) {
        const merged = await rows.read(names);
        position = merged.get(names[0]).position;
        return merged;
      },
    });
    const isBeingErased = subject.startsWith("post:") && (phase === 1 || phase !== this.erasurePhase);
    // One that is only behind must still be right for its position.
    const isExcused = answer.reasons.some((reason) => reason !== "behind") || isBeingErased;
    if (subject === CLIENT_SUBJECT && answer.reasons.includes("event-unsure")) this.seen.unsureResends++;
    this.seen[isExcused ? "partialAnswers" : "exactAnswers"]++;
    return { answer, log: isExcused ? undefined : this.logOf(subject).slice(0, offsetOf(position)) };
  }

  async checkCounts(ports, subject) {
    const metrics = [...ports.directory.metricsOf("default"), SUM];
    const query = { subjects: [subject], metrics, today: ports.calendar.dayOf(ports.now()) };
    const { answer, log } = await this.ask(ports, subject, async (rows) => (await readCounts(rows, query))[0]);
    if (log)
      expect(answer.counts, subject).toEqual(
        naiveCounts(log, subject, { metrics, now: ports.now(), timeZone: TIME_ZONE }),
      );
    return log;
  }

  async checkWord(ports, subject) {
    const member = this.random.pick(["a", "b", "c"]);
    const row = memberRow(subject, "like", member);
    const { answer, log } = await this.ask(ports, subject, async (rows) => {
      const word = (await rows.read([row])).get(row);
      return { time: word.onSince, reasons: word.reasons };
    });
    if (log) expect(answer.time, row).toBe(likesIn(log, subject).find(({ name }) => name === member)?.time);
  }

  async checkSeries(ports, subject) {
    const from = Date.parse(START) - this.random.pick([12, 36, 60]) * HOUR;
    const edges = times(25, (hours) => from + hours * HOUR);
    const metric = this.random.pick(["click", "like", SUM.name]);
    const query = { subject, metric, from, to: edges.at(-1), interval: "hour", timeZone: TIME_ZONE };
    const { answer, log } = await this.ask(ports, subject, (rows) => readSeries(rows, ports.calendar, query));
    if (log)
      expect(
        answer.items.map(({ count }) => count),
        subject,
      ).toEqual(naiveSeries(log, subject, metric, edges));
  }

  logOf(subject) {
    return this.logIn(partitionOf(subject, PARTITIONS.length));
  }

  logIn(partition) {
    const log = this.logs[partition];
    for (const record of log)
      record.isErased = this.erasurePhase === 2 && record.member === ERASED && workspaceOf(record.subject) !== TWIN;
    return log;
  }

  /** With the faults over, one ordinary run makes every answer whole and exact. */
  async checkRecovery() {
    const { world } = this;
    const { installation } = world;
    await world.process();
    await world.reconcile();

    const nameOf = ({ producer, sequence }) => `${producer} ${sequence}`;
    const sent = this.logs.flatMap((log) => log.filter(({ producer }) => producer !== null).map(nameOf));
    expect(sent).toEqual(expect.arrayContaining(this.acknowledged.map(nameOf)));
    this.seen.redelivered = sent.length - new Set(sent).size;
    for (const subject of SUBJECTS) {
      expect((await world.read(subject)).reasons, subject).toEqual([]);
      expect(await this.checkCounts(installation, subject)).toEqual(this.logOf(subject));
      const { items } = await readBreakdown(installation, installation.rows, {
        subject,
        metric: "click",
        by: "country",
      });
      expect(new Map(items.map(({ value, count }) => [value, count]))).toEqual(
        naiveBreakdown(this.logOf(subject), subject, "click", "country"),
      );
    }
    for (const subject of OWN_SUBJECTS) {
      const { items } = await listMembers(installation, membersOf(subject, "like", PARTITIONS.length), {
        limit: 9,
        doubts: [],
      });
      expect(items).toEqual(likesIn(this.logOf(subject), subject));
    }
    for (const [kind, metric] of [
      ["link", "click"],
      ["post", "like"],
      [storedName(TWIN, "link"), "click"],
      [storedName(TWIN, "post"), "like"],
    ]) {
      const query = { kind, metric, window: "week", limit: 2, now: world.clock.time, timeZone: TIME_ZONE };
      expect((await readTop(installation, query)).items).toEqual(
        naiveTop(this.logs.flat(), query).map(({ subject, count }) => ({ subject: bareName(subject), count })),
      );
    }
    const analysed = this.seen.exactAnalyses;
    await this.analyse(installation, 3);
    expect(this.seen.exactAnalyses).toBe(analysed + 3);
    const subjects = [...new Set(SUBJECTS.map(bareName))];
    expect(await queryTables(world, SUMS)).toEqual(
      await servedSums(world, ["default", TWIN], subjects, ["click", "like", "repost", SUM.name]),
    );
    expect(await verify(installation)).toMatchObject({ differences: 0, examples: [] });
  }
}
