import { expect, test } from "vitest";
import { withAnalyst } from "../../app/analytics.ts";
import { replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { eventFinder } from "../../batch/audit/find-events.ts";
import { Outage } from "../../core/errors.ts";
import { activity } from "../../schemas/activity.ts";
import { totalsRow } from "../../schemas/counts/rows.ts";
import { readCounts } from "../../serving/counts/counts.ts";
import { listMembers, membersOf, subjectsOf } from "../../serving/counts/members.ts";
import { MergedRows } from "../../serving/counts/merged-rows.ts";
import { readTop } from "../../serving/counts/top.ts";
import { stack } from "../support/environment.ts";
import { naiveCounts, naiveTop, naiveWords } from "../support/naive-model.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { collect } from "../support/stores.ts";
import { Crash, click, like, openWorld, times, unlike } from "../support/world.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const TIME_ZONE = "Asia/Kathmandu";
const SUBJECTS = ["post:1", "post:10", "post:2", "post:😀", "post:\uffe5", "user:1"];
/** The last two are ordered one way as bytes and the other as JavaScript strings. */
const ACTORS = ["a", "a b", "ab", "b", "😀", "\uffe5"];
const AGES = [0, 0, 0, 20 * MINUTE, 70 * MINUTE, 3 * HOUR, DAY, 6 * DAY, 8 * DAY];

function randomEvent(random, now, id) {
  const common = { id, subject: random.pick(SUBJECTS), time: now - random.pick(AGES) };
  if (random.chance(0.02)) return activity({ ...common, kind: "reset", metric: "click" });
  if (random.chance(0.3)) return activity({ ...common, kind: "tally", metric: "click", bot: random.chance(0.1) });
  const word = { kind: random.pick(["on", "on", "off"]), metric: random.pick(["like", "like", "follow"]) };
  return activity({ ...common, ...word, member: random.pick(ACTORS) });
}

/** Follows `next` to the end, and runs `between` after each page but the last. */
async function allPages(read, between = () => {}) {
  const all = [];
  for (let cursor; ; await between()) {
    const { items, events, next, partial } = await read(cursor);
    expect(partial).toBeFalsy();
    all.push(...(items ?? events));
    if (next === null) return all;
    cursor = next;
  }
}

const wordsIn = ({ installation }, listing, limit, between) =>
  allPages((after) => listMembers(installation, listing, { limit, after, doubts: [] }), between);

async function checkReads(world, log, random) {
  const { installation } = world;
  const { partitions, rows, calendar, directory } = installation;
  const [now, subject, actor] = [world.clock.time, random.pick(SUBJECTS), random.pick(ACTORS)];
  const metric = random.pick(["like", "like", "follow"]);
  const words = naiveWords(log);
  const listed = (field, keep) =>
    words
      .filter((word) => word.metric === metric && keep(word))
      .map((word) => ({ name: word[field], time: word.time }));

  expect(await wordsIn(world, membersOf(subject, metric, partitions), random.int(1, 3))).toEqual(
    listed("member", (word) => word.subject === subject),
  );
  expect(await wordsIn(world, subjectsOf(actor, metric, partitions), random.int(1, 3))).toEqual(
    listed("subject", (word) => word.member === actor),
  );

  const metrics = directory.metricsOf("default");
  const page = await readCounts(rows, { subjects: SUBJECTS, metrics, today: calendar.dayOf(now), viewer: actor });
  const has = (subject, metric) =>
    words.some((word) => word.subject === subject && word.metric === metric && word.member === actor);
  expect(page.map(({ counts, viewer, partial }) => ({ counts, viewer, partial }))).toEqual(
    SUBJECTS.map((each) => ({
      counts: naiveCounts(log, each, { metrics, now, timeZone: TIME_ZONE }),
      viewer: { like: has(each, "like"), repost: false, follow: has(each, "follow") },
      partial: false,
    })),
  );

  for (const window of ["hour", "today", "week"]) {
    const query = { kind: "post", metric: random.pick(["click", "like"]), window, limit: random.int(1, 6) };
    const { items, partial } = await readTop(installation, query);
    expect({ items, partial }, JSON.stringify(query)).toEqual({
      items: naiveTop(log, { ...query, now, timeZone: TIME_ZONE }),
      partial: false,
    });
  }

  const range = {
    subject,
    from: now - random.pick([HOUR, 2 * DAY, 30 * DAY]),
    to: now - random.pick([-1, 0, 30 * MINUTE]),
  };
  const found = await allPages((start = 0) => eventFinder(installation)({ ...range, start, limit: 7 }));
  const inRange = log.filter((each) => each.subject === subject && each.time >= range.from && each.time < range.to);
  expect(found.map(({ id }) => id)).toEqual(inRange.map(({ id }) => id));
}

const UPHEAVALS = [
  () => {},
  (world) => world.reconcile(),
  (world) => world.reconcile({ full: true }),
  (world) => archiveAll(world.installation),
  async (world) => {
    world.crashAt("history.put", (rows) => rows.some(({ key }) => key.endsWith("-floor")));
    await expect(world.reconcile()).rejects.toThrow(Crash);
  },
  (world) => world.wipe("live", "cache").then(() => world.process()),
];

test.each(stack ? [1] : [1, 2, 3, 4])(
  "seed %i: every read equals the naive model, across cuts and a replay",
  async (seed) => {
    const random = seededRandom(seed);
    const world = await openWorld({ partitions: 2, env: { TALLYHOUSE_TIME_ZONE: TIME_ZONE } });
    const log = [];
    for (const upheaval of [...random.shuffle(UPHEAVALS), ...random.shuffle(UPHEAVALS).slice(stack ? 4 : 0)]) {
      world.clock.time += random.pick([0, 0, 10 * MINUTE, 50 * MINUTE, 13 * HOUR]);
      const events = times(random.int(5, 30), (index) =>
        randomEvent(random, world.clock.time, `e${log.length + index}`),
      );
      log.push(...events);
      await world.installation.producer.send(events);
      await world.process();
      await checkReads(world, log, random);
      await upheaval(world);
      await checkReads(world, log, random);
    }
    await world.reconcile();
    const copy = await openWorld({ partitions: 3, now: new Date(world.clock.time).toJSON(), start: false });
    await replayFrom(await copy.foundation(), world.installation.archive);
    await copy.restart();
    await checkReads(copy, log, random);
  },
);

test("paging gives each liker once, with equal times, across reconciles, and past hundreds who left", async () => {
  const world = await openWorld();
  const actors = times(900, (index) => `u${String(index).padStart(3, "0")}`);
  await world.send(...actors.map((actor) => like("post:1", actor)));
  await world.reconcile();
  await world.send(...actors.slice(3, 895).map((actor) => unlike("post:1", actor)));
  let pages = 0;
  const between = async () => {
    world.clock.time += 1;
    // The last of them likes again, which must not move it ahead of the cursor.
    await world.send(like("post:1", `new${pages}`), like("post:1", "u899"));
    if (pages++ % 2 === 1) await world.reconcile();
  };
  const listed = await wordsIn(world, membersOf("post:1", "like", 1), 3, between);
  expect(listed.map(({ name }) => name)).toEqual([...actors.slice(0, 3), ...actors.slice(895)]);
});

test("a large post costs a like, a look-up and a first page no more rows than a small one", async () => {
  const world = await openWorld();
  await world.send(
    ...times(3000, (index) => like("post:large", `u${index}`)),
    ...times(30, (index) => like("post:small", `u${index}`)),
  );
  await world.reconcile();
  const rowsFor = async (subject) => {
    const gets = world.watch("history.get");
    let scanned = 0;
    world.hooks.set("history.scan", async function* (scan) {
      for await (const page of scan()) {
        scanned += page.length;
        yield page;
      }
    });
    await world.send(like(subject, "u7"), like(subject, "zz"));
    await listMembers(world.installation, membersOf(subject, "like", 1), { limit: 5, after: undefined, doubts: [] });
    return [gets.flatMap(([keys]) => keys.filter((key) => key.includes(subject))).length, scanned];
  };
  expect(await rowsFor("post:large")).toEqual(await rowsFor("post:small"));
  await world.send(...times(300, (index) => like("post:large", `u${2900 + index}`)));
  expect(await world.total("post:large", "like")).toBe(3201);
});

test("a page asks each store once however long it is, and history not at all once it is hot", async () => {
  const world = await openWorld({ partitions: 4 });
  const subjects = times(200, (index) => `post:${10n ** 18n + BigInt(index)}`);
  await world.send(...subjects.slice(0, 150).map((subject) => click(subject)));
  await world.reconcile();
  const { rows, directory } = world.installation;
  const callsOfPage = async () => {
    const calls = ["live.read", "live.readMany", "cache.get", "history.get", "cache.set"].map((name) =>
      world.watch(name),
    );
    await readCounts(rows, { subjects, metrics: directory.metricsOf("default"), today: "", viewer: "a" });
    return calls.map(({ length }) => length);
  };
  const [cold, inMemory, inCache] = [
    [0, 1, 1, 1, 1],
    [0, 1, 0, 0, 0],
    [0, 1, 1, 0, 0],
  ];
  expect([await callsOfPage(), await callsOfPage()]).toEqual([cold, inMemory]);
  world.clock.time += 6 * DAY;
  expect(await callsOfPage()).toEqual(inCache);
  world.clock.time += 8 * DAY;
  expect(await callsOfPage()).toEqual(cold);
});

test("a leader that no board lists comes from analytics, and is not passed over in silence without that", async () => {
  const world = await openWorld();
  const query = { kind: "post", metric: "click", window: "week", limit: 1 };
  const top = (analyse = () => Promise.reject(new Outage("overloaded", "busy"))) =>
    readTop({ ...world.installation, analyse }, query);
  const day = (daysAgo) => ({ time: world.clock.time - daysAgo * DAY });
  // Each day has 260 subjects of its own with two clicks. The steady one has one click a day, and so leads the week.
  for (const ago of [0, 1, 2]) {
    await world.send(
      click("post:steady", day(ago)),
      ...times(520, (index) => click(`post:${ago}-${index >> 1}`, day(ago))),
    );
  }
  for (const _ of ["live", "history"]) {
    expect(await top()).toMatchObject({ partial: true, reasons: ["ranking-cut-short"] });
    expect(await withAnalyst(world.installation, top)).toMatchObject({
      partial: false,
      items: [{ subject: "post:steady", count: 3 }],
    });
    await world.reconcile();
  }
  await world.send(...times(9, () => click("post:steady")));
  expect(await top()).toMatchObject({ partial: false, items: [{ subject: "post:steady", count: 12 }] });
});

test("a lost name of an index is found and restored, and a damaged board is not read as empty", async () => {
  const world = await openWorld();
  await world.send(like("post:1", "a"));
  await world.reconcile();
  const rows = await collect(world.stores.history.scan({ from: "0", to: "1" }));
  const damage = (text, value) => rows.filter(({ key }) => key.includes(text)).map((row) => ({ ...row, value }));
  await world.stores.history.put([...damage("\tN\t", ""), ...damage("-top", "?")]);
  const top = () => readTop(world.installation, { kind: "post", metric: "like", window: "today", limit: 1 });
  expect(await top()).toMatchObject({ reasons: ["history-damaged"] });
  expect(await verify(world.installation)).toMatchObject({
    differences: 3,
    examples: [{ served: "not listed" }, { served: "unreadable" }, { value: "top like 2024-03-05" }],
  });
  await world.reconcile({ full: true });
  expect(await wordsIn(world, membersOf("post:1", "like", 1), 5)).toMatchObject([{ name: "a" }]);
  expect(await top()).toMatchObject({ partial: false, items: [{ count: 1 }] });
});

test("a process takes newer totals from the cache when its own copy is stale", async () => {
  const world = await openWorld();
  await world.process();
  expect(await world.total("post:1")).toBe(0);
  await world.send(click("post:1"));
  await world.reconcile();
  await world.total("post:other");
  await new MergedRows(world.installation).read([totalsRow("post:1")]);
  world.cutOff("history.get");
  expect(await world.total("post:1")).toBe(1);
});
