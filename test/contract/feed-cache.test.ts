import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LmdbFeeds } from "../../infra/embedded/lmdb-feeds.ts";
import { LmdbFile } from "../../infra/embedded/lmdb-file.ts";
import { END, placeOfPost, TOP } from "../../schemas/feeds/feed-keys.ts";
import { stack, tempDir } from "../support/environment.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { newStores } from "../support/stores.ts";

const DAY_MS = 86_400_000;
const ALL = { after: TOP, limit: 99 };
const place = (time) => placeOfPost(time, String(time));

/** Calls a cache as the processor and readers do. */
function driver(cache) {
  let position = 0;
  const publish = (changes, from = position, to = ++position) =>
    cache.publish(
      0,
      from,
      { position: to, vouched: 0, catchUpTo: 0, asOf: 0 },
      { posts: new Map(), listed: [], follows: [], ...changes },
    );
  return {
    cache,
    publish,
    post: (author, time, to) => publish({ listed: [{ author, places: [place(time)], to }] }),
    follow: (reader, author, on) => publish({ follows: [{ reader, author, on }] }),
    async join(reader, ...authors) {
      const { version } = await cache.inbox(reader, ALL);
      await cache.subscribe(reader, version, [reader, ...authors]);
      await cache.fill([{ list: "inbox", owner: reader, version, horizon: END, places: [] }]);
    },
    async inbox(reader) {
      const { version, merged, ...rest } = await cache.inbox(reader, ALL);
      return { ...rest, merged: merged.sort() };
    },
  };
}

async function open(mode = "hybrid", clock = { time: DAY_MS }) {
  const env = { TALLYHOUSE_FEED_MODE: mode, TALLYHOUSE_FEED_THRESHOLD: "2", TALLYHOUSE_FEED_INBOX_SIZE: "3" };
  const { stores, settings } = await newStores({ env, now: () => clock.time });
  return { ...driver(stores.feedCache), settings };
}

test("an author is merged from the publishing of a post until its last delivery", async () => {
  const { cache, join, post, inbox } = await open();
  for (const reader of ["a", "b"]) await join(reader, "w");
  await post("w", 1);
  expect(await cache.deliver(1)).toBe(1);
  expect(await inbox("b")).toEqual({ places: [], merged: ["w"], horizon: END, isSubscribed: true });
  expect([await cache.deliver(9), await cache.deliver(9)]).toEqual([1, null]);
  expect(await inbox("b")).toEqual({ places: [place(1)], merged: [], horizon: END, isSubscribed: true });
});

test("above the threshold nothing is pushed, and below it again the inboxes start over", async () => {
  const { cache, join, post, follow, inbox } = await open();
  for (const reader of ["a", "b", "c"]) await join(reader, "w");
  await post("w", 1);
  expect([await cache.deliver(9), await inbox("a")]).toMatchObject([null, { places: [], merged: ["w"] }]);
  await follow("c", "w", false);
  await post("w", 2);
  await cache.deliver(9);
  expect(await inbox("a")).toMatchObject({ places: [], merged: [], horizon: TOP });
});

test.each([
  ["hybrid", { places: [place(1)], merged: [] }, { places: [], merged: [] }],
  ["pull", { places: [], merged: ["w"] }, { places: [], merged: ["w"] }],
])("in the %s mode, a post with an audience is pushed to nobody else", async (mode, named, other) => {
  const { join, post, inbox } = await open(mode);
  for (const reader of ["a", "b"]) await join(reader, "w");
  await post("w", 1, ["a"]);
  expect([await inbox("a"), await inbox("b")]).toMatchObject([named, other]);
});

test("a full list keeps its newest places, says how far it is whole, and takes no fill from before", async () => {
  const { cache, post } = await open();
  const [{ version }] = await cache.outboxes(["w"], ALL);
  const fill = { list: "outbox", owner: "w", version, horizon: END, places: [place(1)] };
  await cache.fill([fill]);
  for (const time of [2, 3, 4]) await post("w", time);
  await cache.fill([{ ...fill, places: [place(5)] }]);
  expect(await cache.outboxes(["w"], ALL)).toMatchObject([{ places: [4, 3, 2].map(place), horizon: place(2) }]);
});

test("a batch after a gap is refused, and a repeated one changes nothing", async () => {
  const { cache, join, publish } = await open();
  await join("a", "w");
  const changes = { listed: [{ author: "w", places: [place(1)] }] };
  expect([await publish(changes, 5, 6), await publish(changes, 0, 1), await publish(changes, 0, 1)]).toEqual([
    false,
    true,
    true,
  ]);
  expect([await cache.deliver(9), (await cache.progress()).get(0).position]).toEqual([1, 1]);
});

test.runIf(stack).each(["push", "pull", "hybrid"])(
  "Redis and LMDB answer random calls alike, in the %s mode",
  async (mode) => {
    const clock = { time: DAY_MS };
    const redis = await open(mode, clock);
    const file = new LmdbFile(join(tempDir(), "feeds.mdb"));
    onTestFinished(() => file.close());
    const lmdb = driver(new LmdbFeeds(file, redis.settings.feeds, () => clock.time));
    const random = seededRandom(17);
    const user = () => "abcde"[random.int(0, 4)];

    for (let step = 0; step < 1500; step++) {
      const [one, other, number] = [user(), user(), random.int(1, 50)];
      const calls = [
        ({ post }) => post(one, number),
        ({ post }) => post(one, number, [other]),
        ({ follow }) => follow(one, other, number % 2 === 0),
        ({ join }) => join(one, other),
        ({ inbox }) => inbox(one),
        ({ cache }) => cache.deliver((number % 4) + 1),
        async ({ cache }) => (await cache.following(one)).sort(),
        async ({ cache }) => {
          const [{ version, ...outbox }] = await cache.outboxes([one], ALL);
          await cache.fill([{ list: "outbox", owner: one, version, horizon: place(number), places: [place(number)] }]);
          return outbox;
        },
        async ({ cache }) => {
          if (number === 1) await cache.clear();
          while (await cache.sweep());
        },
      ];
      if (number === 2) clock.time += 4 * DAY_MS;
      const call = calls[random.int(0, calls.length - 1)];
      expect(await call(redis), `step ${step}: ${call}`).toEqual(await call(lmdb));
    }
  },
);
