import { expect, onTestFinished, test, vi } from "vitest";
import { replayFrom } from "../../app/batch/batch-runs.ts";
import { ProducerIntake } from "../../app/producer/producer-intake.ts";
import { linkSweeper, sweepLinks } from "../../batch/links/sweep-links.ts";
import { BUILT_IN_METRICS } from "../../core/counts/metrics.ts";
import { DAY_MS, HOUR_MS } from "../../core/limits.ts";
import { Tallyhouse } from "../../producers/client/client.ts";
import { SWEPT_KEY } from "../../schemas/history-keys.ts";
import { STAMP_ONLY } from "../../schemas/history-values.ts";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { clientOf, openApi, TARGET } from "../support/api.ts";
import { importPorts, ingestInto, sourceOf } from "../support/files.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { like, openWorld, unlike } from "../support/world.ts";

const LIKE = "/v1/subjects/post:1/likes/a";
const FOLLOW = "/v1/users/a/following/b";

/** Each says a word, on or off, and names the path that tells which stands. */
const WORDS = {
  "a toggle's route": [({ send }, on) => send(on ? "PUT" : "DELETE", LIKE), LIKE],
  "an event": [({ post }, on) => post((on ? like : unlike)("post:1", "a")), LIKE],
  "a follow": [({ send }, on) => send(on ? "PUT" : "DELETE", FOLLOW), FOLLOW],
  "an edit": [
    async ({ call, send }, on) => {
      if (on) await call("/v1/posts", { id: "1", author: "a", body: "" });
      return send("PATCH", "/v1/posts/1", { attributes: { on } });
    },
    "/v1/posts/1",
  ],
};

/** What lies between two words. Each leaves one way to know of the first, and gives the edge for the second. */
const BETWEEN = {
  async "on one edge without Redis"(api) {
    api.world.cutOff("shared.advance");
    return api;
  },
  async "across a restart without Redis"({ world, stop, key }) {
    world.cutOff("shared.advance");
    await stop();
    await world.restart();
    return clientOf((await openApi({ world })).url, key);
  },
  async "on another edge"({ world, stop, key }) {
    await stop();
    onTestFinished(await world.wipe("spool"));
    await world.restart();
    return clientOf((await openApi({ world })).url, key);
  },
};

const CASES = Object.keys(WORDS).flatMap((word) => Object.keys(BETWEEN).map((between) => [word, between]));

test.each(CASES)("the later of two words stands after the clock is set back: %s, %s", async (word, between) => {
  const [say, path] = WORDS[word];
  async function standingAfter(edge, on) {
    const answer = await edge.call(`${path}?after=${(await say(edge, on)).token}`);
    return (answer.attributes ?? answer).on;
  }
  const api = await openApi();
  expect(await standingAfter(api, true)).toBe(true);
  const edge = await BETWEEN[between](api);
  api.world.clock.time -= 3000;
  expect(await standingAfter(edge, false)).toBe(false);
});

test("a word that names its time keeps it, and a clock that was days ahead misdates no later word", async () => {
  const { world, send } = await openApi();
  const say = async (query = "") => (await send("PUT", LIKE + query)).time;
  world.clock.time += HOUR_MS;
  await say();
  world.clock.time -= HOUR_MS;
  expect([await say(), await say("?time=2024-03-05T10:00:00Z")]).toEqual([
    "2024-03-05T13:00:00.000Z",
    "2024-03-05T10:00:00.000Z",
  ]);
  world.clock.time += 10 * DAY_MS;
  await say();
  world.clock.time -= 10 * DAY_MS;
  expect(await say()).toBe("2024-03-05T12:00:00.000Z");
});

/** The clock of a program that is not the server. */
function followClock(world) {
  vi.useFakeTimers({ toFake: ["Date"], now: world.clock.time });
  onTestFinished(() => vi.useRealTimers());
}

test.each(["the producer", "the client", "a file"])(
  "an unlike from %s stands after its clock is set back",
  async (way) => {
    const { world, url, key } = await openApi();
    const client = new Tallyhouse({ url, key });
    const send = {
      "the producer": (event) =>
        new ProducerIntake(world.stores.spool, { workspace: "default", metrics: BUILT_IN_METRICS }).take([event]),
      "the client": (event) => client.send(event),
      "a file": (event) => ingestInto(world, `${JSON.stringify(event)}\n`),
    }[way];
    const totals = [];
    for (const word of [like, unlike]) {
      followClock(world);
      await send(word("post:1", "a"));
      vi.useRealTimers();
      await world.process();
      totals.push(await world.total("post:1", "like"));
      world.clock.time -= 3000;
    }
    expect(totals).toEqual([1, 0]);
  },
);

test("a start ten days ahead does not end a link that has five left, nor does a replay of it", async () => {
  const { world, shorten, stop, key } = await openApi();
  await shorten({ alias: "x", expiresAt: "2024-03-10T12:00:00Z" });
  await stop();
  world.clock.time += 10 * DAY_MS;
  await sweepAtStart(world);
  world.clock.time -= 10 * DAY_MS;
  await world.reconcile();

  const copy = await openWorld();
  await replayFrom(await copy.foundation(), world.installation.archive);
  for (const each of [world, copy]) {
    expect(await clientOf((await openApi({ world: each })).url, key).visit("x")).toMatchObject({ status: 302 });
  }
});

/** Runs the role that sweeps until its first sweep is over. */
async function sweepAtStart(world) {
  let isOver = false;
  const scanToEnd = async function* (scan) {
    yield* scan();
    isOver = true;
  };
  world.onNext("history.scan", scanToEnd, ({ from }) => from.startsWith("xexpiry"));
  const { stop } = await openApi({ world, roles: ["batch"] });
  await expect.poll(() => isOver, EVENTUALLY).toBe(true);
  await stop();
}

test("the sweep follows the time that it measures, goes on after a restart, and makes up for a pause", async () => {
  const { world, shorten, stop } = await openApi();
  for (const day of ["06", "08", "10"]) await shorten({ expiresAt: `2024-03-${day}T12:00:00Z` });
  await stop();
  const measured = performance.now.bind(performance);
  let skippedMs = 0;
  const spy = vi.spyOn(performance, "now").mockImplementation(() => measured() + skippedMs);
  onTestFinished(() => spy.mockRestore());
  const sweptAfter = (sweep, days) => {
    world.clock.time += days * DAY_MS;
    skippedMs += days * DAY_MS;
    return sweep();
  };

  const first = linkSweeper(world.installation);
  expect([await first(), await sweptAfter(first, 2)]).toEqual([0, 1]);
  world.clock.time += DAY_MS / 2;
  const second = linkSweeper(world.installation);
  expect([await second(), await sweptAfter(second, 1), await sweptAfter(second, 1.5)]).toEqual([0, 1, 1]);
});

test("a mark that a sweep has left in the future hides no link from later sweeps", async () => {
  const { world, shorten } = await openApi();
  await world.stores.history.put([{ key: SWEPT_KEY, stamp: world.clock.time + 10 * DAY_MS, value: STAMP_ONLY }]);
  await shorten({ expiresAt: "2024-03-06T12:00:00Z" });
  world.clock.time += 2 * DAY_MS;
  expect(await sweepLinks(world.installation)).toBe(1);
});

test("an import ten days ahead does not end a link that has five left", async () => {
  const { world, visit } = await openApi();
  const file = JSON.stringify([{ key: "x", url: TARGET, expiresAt: "2024-03-10T12:00:00Z" }]);
  world.clock.time += 10 * DAY_MS;
  await importLinks(importPorts(world), { ...sourceOf(file), ownerOf: () => "test", onRejected() {} });
  world.clock.time -= 10 * DAY_MS;
  expect(await visit("x")).toMatchObject({ status: 302 });
});
