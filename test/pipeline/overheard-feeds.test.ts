import { expect, onTestFinished, test } from "vitest";
import { CountProcessor } from "../../processors/counts/count-processor.ts";
import { FeedProcessor } from "../../processors/feeds/feed-processor.ts";
import { OverheardLog } from "../../processors/feeds/overheard-log.ts";
import { offsetOf } from "../../schemas/log/position.ts";
import { feedIds, follow, post } from "../support/feeds.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { click, openWorld, times } from "../support/world.ts";

const PARTITIONS = [0, 1];

async function openStages() {
  const world = await openWorld({ partitions: 2, now: new Date().toISOString() });
  const { installation } = world;
  const fetched = { byFeeds: 0 };
  const log = {
    describe: installation.log.describe,
    ranges: installation.log.ranges,
    openReader(topic) {
      const reader = installation.log.openReader(topic);
      const read = (cursors, waitMs) => {
        if (waitMs > 0) fetched.byFeeds++;
        return reader.read(cursors, waitMs);
      };
      return { read, close: () => reader.close() };
    },
  };
  const overheard = new OverheardLog();
  const stages = [new CountProcessor(installation, overheard), new FeedProcessor({ ...installation, log }, overheard)];
  onTestFinished(() => Promise.all(stages.map((stage) => stage.close())));
  const [count, feed] = stages.map((stage) => async () => expect(await stage.step(PARTITIONS, 1)).toEqual(new Map()));
  async function isFed() {
    const [progress, ranges] = [await installation.feedCache.progress(), await installation.log.ranges("activity")];
    return ranges.every(({ nextOffset }, at) => offsetOf(progress.get(at).position) === nextOffset);
  }
  for (const step of [count, count, feed]) await step();
  return { world, count, feed, fetched, isFed };
}

test("feeds take their records from counting's fetches, and fetch for themselves when it stops", async () => {
  const { world, count, feed, fetched, isFed } = await openStages();
  const { time } = world.clock;
  await world.append(
    follow("r", "w", time),
    ...times(100, (at) => click(`post:${at}`)),
    post("1", "w", time),
    click("post:1"),
  );
  do for (const step of [count, feed]) await step();
  while (!(await isFed()));
  expect([await feedIds(world, "r"), fetched.byFeeds]).toEqual([["1"], 0]);

  await world.append(post("2", "w", time + 1));
  while (!(await isFed())) await feed();
  expect(await feedIds(world, "r")).toEqual(["2", "1"]);
});

test.each([1, 2, 3])("seed %i: feeds miss nothing, however the two stages interleave or start over", async (seed) => {
  const random = seededRandom(seed);
  const { world, count, feed, isFed } = await openStages();
  const ids = [];
  await world.append(follow("r", "w", world.clock.time));
  for (let step = 0; step < 60; step++) {
    const act = random.pick(["post", "click", "click", "count", "count", "feed", "wipe"]);
    if (act === "post")
      await world.append(post(String(ids.unshift(String(ids.length + 1))), "w", world.clock.time + step));
    if (act === "click") await world.append(...times(3, () => click(`post:${random.int(1, 9)}`)));
    if (act === "count") await count();
    if (act === "feed") await feed();
    if (act === "wipe" && random.chance(0.3)) await world.wipe(random.pick(["live", "feedCache"]));
  }
  do for (const step of [count, count, feed, feed]) await step();
  while (!(await isFed().catch(() => false)));
  await world.process();
  expect(await feedIds(world, "r")).toEqual(ids);
});
