import { expect, test } from "vitest";
import { readCounts } from "../../serving/counts/counts.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { like, openWorld, times, unlike } from "../support/world.ts";

const POSTS = times(300, (at) => `post:${at}`);

/** Another has liked every post, and the viewer every third. */
async function openPosts() {
  const world = await openWorld({ partitions: 2 });
  const { time } = world.clock;
  await world.send(
    ...POSTS.flatMap((post, at) => [like(post, "other", time), ...(at % 3 ? [] : [like(post, "v", time)])]),
  );
  await world.reconcile();
  const { rows, directory } = world.installation;
  const query = { metrics: directory.metricsOf("default"), today: "" };
  await readCounts(rows, { ...query, subjects: POSTS });
  async function liked(subjects) {
    const items = await readCounts(rows, { ...query, subjects, viewer: "v" });
    return items.map(({ partial, viewer }) => (partial ? "partial" : viewer.like));
  }
  return { world, liked };
}

/** Until a page that the viewer has not seen is answered with history away. Gives the posts that are still unseen. */
async function browse(world, liked) {
  const unseen = [...POSTS];
  for (const _ of times(8, String)) await liked(unseen.splice(0, 3));
  async function withoutHistory() {
    const page = unseen.splice(0, 6);
    world.hooks.set("history.get", (get, keys) => (keys.length === page.length ? get().then(() => new Map()) : get()));
    return liked(page).finally(() => world.hooks.clear());
  }
  await expect.poll(withoutHistory, EVENTUALLY).toEqual([true, false, false, true, false, false]);
  return unseen;
}

test("a page that a viewer has seen needs no history, and after a few pages none does", async () => {
  const { world, liked } = await openPosts();
  await liked(POSTS.slice(0, 3));
  const restore = world.cutOff("history.get");
  expect(await liked(POSTS.slice(0, 4))).toEqual([true, false, false, "partial"]);
  restore();

  await browse(world, liked);
  world.cutOff("history.get");
  expect(await liked(POSTS)).toEqual(POSTS.map((_, at) => at % 3 === 0));
});

test("what is kept of a viewer gives way to later words, before and after they are reconciled", async () => {
  const { world, liked } = await openPosts();
  await browse(world, liked);
  const later = world.clock.time + 1;
  const page = ["post:297", "post:298", "post:294", "post:295"];
  await world.send(unlike(page[0], "v", later), like(page[1], "v", later), unlike(page[2], "v", later - 2));
  expect(await liked(page)).toEqual([false, true, true, false]);
  await world.reconcile();
  expect(await liked(page)).toEqual([false, true, true, false]);
});

test("a history that has lost its rows is not taken to say that the viewer likes nothing", async () => {
  const { world, liked } = await openPosts();
  const bringBack = await world.wipe("history");
  const scans = world.watch("history.scan");
  for (const post of POSTS.slice(0, 30)) expect(await liked([post])).toEqual(["partial"]);
  expect(scans.length).toBeGreaterThan(0);
  bringBack();
  expect(await liked(POSTS)).toEqual(POSTS.map((_, at) => at % 3 === 0));
});
