import { expect, test } from "vitest";
import { replay, replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { catchUpFeeds } from "../../app/catch-up.ts";
import { followKey, placeOfPost, postKey, timelineKey } from "../../schemas/feeds/feed-keys.ts";
import { encodeFollow } from "../../schemas/feeds/feed-values.ts";
import { positionOf } from "../../schemas/log/position.ts";
import { stack } from "../support/environment.ts";
import {
  deliverAll,
  feed,
  feedIds,
  follow,
  post,
  randomFeedEvent,
  readAll,
  USERS,
  unfollow,
} from "../support/feeds.ts";
import { naiveFeed, naiveTimeline } from "../support/naive-feeds.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { Crash, openWorld, times } from "../support/world.ts";

const NOW = Date.parse("2024-03-05T12:00:00Z");
const DAY = 86_400_000;
const openFeeds = (settings = {}, partitions = 2) =>
  openWorld({
    partitions,
    env: Object.fromEntries(Object.entries(settings).map(([name, value]) => [`TALLYHOUSE_${name}`, String(value)])),
  });
const inboxOf = ({ installation }, reader) => installation.feedCache.inbox(reader, { after: "", limit: 1000 });

async function expectAllFeeds({ installation }, log, random, label) {
  for (const reader of random.shuffle(USERS).slice(random.int(0, 3))) {
    const read = await readAll(installation, reader, { limit: random.pick([2, 5, 20]) });
    expect(read, `${label}, feed of ${reader}`).toEqual({ posts: naiveFeed(log, reader), reasons: [] });
  }
  const [author, viewer] = [random.pick(USERS), random.pick([...USERS, undefined])];
  const { posts } = await readAll(installation, viewer, { author, limit: 3 });
  expect(posts, `${label}, timeline of ${author}`).toEqual(naiveTimeline(log, author, viewer));
}

const SEEDS = stack ? [1] : [1, 2, 3];
test.each(["push", "pull", "hybrid"].flatMap((mode) => SEEDS.map((seed) => [mode, seed])))(
  "%s gives the pages of a plain pull through follows, edits, deletions and wipes (seed %i)",
  async (mode, seed) => {
    const world = await openFeeds({ FEED_MODE: mode, FEED_THRESHOLD: 2, FEED_INBOX_SIZE: 9 });
    const random = seededRandom(seed);
    const log = [];
    for (let round = 0; round < (stack ? 14 : 30); round++) {
      const events = times(random.int(1, stack ? 12 : 6), () => randomFeedEvent(random, NOW));
      log.push(...events);
      await feed(world, ...events);
      if (random.chance(0.6)) await (random.chance(0.5) ? deliverAll(world) : world.installation.feedCache.deliver(1));
      if (round % 9 === 8) await world.wipe("feedCache");
      if (random.chance(0.1)) world.clock.time += 8 * DAY;
      await catchUpFeeds(world.installation);
      while (await world.installation.feedCache.sweep());
      await expectAllFeeds(world, log, random, `round ${round}`);
    }
  },
);

test("two posts with one time are both seen, once each, in pages of one", async () => {
  const world = await openFeeds();
  await feed(world, follow("r", "a"), post("1", "a", NOW), post("2", "a", NOW));
  expect(await feedIds(world, "r", { limit: 1 })).toEqual(["2", "1"]);
});

test("an author crosses the threshold both ways, and a reader gets the posts of all three periods", async () => {
  const world = await openFeeds({ FEED_THRESHOLD: 2 });
  let posted = 0;
  async function postFive() {
    await feed(world, ...times(5, () => post(`p${++posted}`, "a", NOW - 1000 + posted)));
    return { writes: await deliverAll(world), merged: (await inboxOf(world, "r")).merged };
  }
  await feed(world, follow("r", "a"), follow("s", "a"), follow("t", "a"));
  await feedIds(world, "r");
  expect(await postFive()).toEqual({ writes: 5, merged: [] });
  await Promise.all([feedIds(world, "s"), feedIds(world, "t")]);
  expect(await postFive()).toEqual({ writes: 0, merged: ["a"] });
  expect(await feedIds(world, "r")).toHaveLength(10);
  await feed(world, unfollow("s", "a"), unfollow("t", "a"));
  expect(await postFive()).toMatchObject({ merged: [] });
  expect(await feedIds(world, "r")).toEqual(times(15, (index) => `p${15 - index}`));
});

test("after the live store was wiped a feed has all its posts at once, and is partial until the stage has run", async () => {
  const world = await openFeeds();
  await feed(world, follow("r", "a"), post("1", "a", NOW - 1), post("2", "r", NOW));
  await feedIds(world, "r");
  await world.wipe("feedCache", "live", "cache");
  expect(await feedIds(world, "r")).toEqual({ ids: ["2", "1"], reasons: ["behind"] });
  await catchUpFeeds(world.installation);
  expect(await feedIds(world, "r")).toEqual(["2", "1"]);
});

test("a warm page needs no scan of history, and paging goes on past the inbox's 800 places", async () => {
  const world = await openFeeds();
  await feed(world, follow("r", "a"), follow("r", "b"));
  await feedIds(world, "r");
  await feed(world, ...times(900, (index) => post(`p${index}`, "ab"[index % 2], NOW - index * DAY)));
  await deliverAll(world);
  expect((await inboxOf(world, "r")).places).toHaveLength(800);
  const scans = world.watch("history.scan");
  expect(await feedIds(world, "r", { limit: 100 })).toEqual(times(900, (index) => `p${index}`));
  expect(scans).toEqual([]);
  await world.wipe("feedCache");
  await catchUpFeeds(world.installation);
  expect(await feedIds(world, "r", { limit: 100 })).toEqual(times(900, (index) => `p${index}`));
});

test("fan-out reaches only readers of the last week, in steps, and a returning reader loses nothing", async () => {
  const world = await openFeeds();
  const readers = times(6, (index) => `r${index}`);
  await feed(world, ...[...readers, "never"].map((reader) => follow(reader, "a")));
  for (const reader of readers) await feedIds(world, reader);
  world.clock.time += 6 * DAY;
  for (const reader of readers.slice(1)) await feedIds(world, reader);
  world.clock.time += 2 * DAY;
  const { feedCache } = world.installation;
  while (await feedCache.sweep());

  await feed(world, post("1", "a"));
  expect(await feedCache.deliver(2)).toBe(2);
  // Whoever has not been reached yet merges the author in.
  expect([(await inboxOf(world, "r5")).places, await feedIds(world, "r5")]).toEqual([[], ["1"]]);
  await world.restart();
  expect(await deliverAll(world)).toBe(3);
  expect(await feedIds(world, "r0")).toEqual(["1"]);
});

test("what happens while a reader builds an inbox is not lost to it", async () => {
  const world = await openFeeds();
  const during = (storeCall, ...events) =>
    world.onNext(storeCall, async (call) => {
      await feed(world, ...events);
      await deliverAll(world);
      return call();
    });
  await feed(world, follow("r", "a"), post("1", "a", NOW - 9), post("2", "b", NOW - 8), post("3", "a", NOW - 7));
  during("feedCache.subscribe", follow("r", "b"));
  await feedIds(world, "r");
  during("feedCache.fill", post("4", "a", NOW - 10), unfollow("r", "b"));
  await feedIds(world, "r");
  await world.installation.feedCache.clear();
  if (stack) during("feedCache.fillPosts", { type: "unpost", id: "3" });
  else await feed(world, { type: "unpost", id: "3" });
  await feedIds(world, "r");
  expect(await feedIds(world, "r")).toEqual(["1", "4"]);
});

test("a crash at any write, and a resent shipment, leave the same feed", async () => {
  const world = await openFeeds({}, 1);
  await feed(world, follow("r", "a"));
  await feedIds(world, "r");
  const crashes = [0, 1, 2].map((skipped) => ["history.put", () => skipped-- === 0]);
  for (const [index, [storeCall, isIt]] of [...crashes, ["feedCache.publish"]].entries()) {
    world.crashAt(storeCall, isIt);
    await expect(feed(world, post(`p${index}`, "a", NOW - index))).rejects.toThrow(Crash);
    await catchUpFeeds(world.installation);
  }
  const appends = world.watch("log.append");
  await feed(world, follow("r", "b", NOW), post("q", "b"), { type: "post.edit", id: "p0", audience: [] });
  await feed(world, unfollow("r", "b", NOW), { type: "post.edit", id: "p0", audience: null });
  await world.installation.log.append(...appends[0]);
  await catchUpFeeds(world.installation);
  expect(await feedIds(world, "r")).toEqual(["p0", "p1", "p2", "p3"]);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("a store that is down or empty makes a feed partial, and nothing incomplete is cached", async () => {
  const world = await openFeeds();
  await feed(world, follow("r", "a"), post("1", "a"));
  const historyBack = world.cutOff("history.get");
  expect(await feedIds(world, "r")).toEqual({ ids: [], reasons: ["history-unavailable"] });
  historyBack();
  const undo = await world.wipe("history");
  await world.restart();
  expect(await feedIds(world, "r")).toEqual({ ids: [], reasons: ["history-missing"] });
  undo();
  const liveBack = world.cutOff("feedCache.progress");
  expect(await feedIds(world, "r")).toEqual({ ids: ["1"], reasons: ["live-unavailable"] });
  liveBack();
  expect(await feedIds(world, "r")).toEqual(["1"]);
});

test("reconcile repairs damaged rows, and a replay rebuilds every feed, in place and on other partitions", async () => {
  const world = await openFeeds({ KEEP_LOG_DAYS: 0 });
  const random = seededRandom(7);
  const log = [...times(60, () => randomFeedEvent(random, NOW)), post("x", "a", NOW), post("y", "a", NOW)];
  await feed(world, ...log);
  // No processor sees these before the log is trimmed.
  const late = times(20, () => randomFeedEvent(random, NOW));
  log.push(...late);
  const damage = (key, value) => ({ key, value, stamp: positionOf(1, 0) });
  await world.append(...late);
  world.clock.time += 1;
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  await catchUpFeeds(world.installation);
  await expectAllFeeds(world, log, random, "reconciled");

  const { history } = world.installation;
  const listing = timelineKey("a", placeOfPost(NOW, "y"));
  const stored = [...(await history.get([postKey("x"), listing])).values()];
  await history.put([
    ...stored.map((row) => ({ ...row, value: row.key === listing ? "" : "{" })),
    damage(followKey("stranger", "a"), encodeFollow({ on: true, time: 0, since: 0 })),
  ]);
  expect(await verify(world.installation)).toMatchObject({ differences: 3 });
  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 3 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });

  await world.wipe("history", "live", "cache", "feedCache");
  await replay(await world.foundation());
  await world.restart();
  await expectAllFeeds(world, log, random, "replayed");
  const other = await openFeeds({}, 3);
  await replayFrom(await other.foundation(), world.installation.archive);
  await expectAllFeeds(other, log, random, "moved");
});

test.skipIf(stack)(
  "follows that history lacks, and that the log no longer has, come back with one reconcile",
  async () => {
    const world = await openFeeds({ KEEP_LOG_DAYS: 0 }, 1);
    await world.send(follow("r", "a"));
    world.clock.time++;
    world.hooks.set("history.put", (put, rows) => put(rows.filter(({ key }) => !/^xfollowing|-feeds$/.test(key))));
    await world.reconcile();
    world.hooks.clear();
    await expect(feed(world, post("1", "a"))).rejects.toThrow("tallyhouse reconcile");
    expect(await feedIds(world, "r")).toEqual({ ids: [], reasons: ["behind", "history-missing"] });
    expect(await world.reconcile()).toMatchObject({ drift: 0 });
    await catchUpFeeds(world.installation);
    expect(await feedIds(world, "r")).toEqual(["1"]);
  },
);

test.skipIf(stack)("a feed says so when its reader follows more than it can cover", async () => {
  const world = await openFeeds();
  await feed(world, ...times(10_000, (index) => follow("r", `a${index}`)), post("1", "a0"));
  expect(await feedIds(world, "r")).toEqual(["1"]);
  await feed(world, follow("r", "one more"));
  expect(await feedIds(world, "r")).toEqual({ ids: ["1"], reasons: ["too-many-follows"] });
});
