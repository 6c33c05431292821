import { expect, test } from "vitest";
import { FIRST_PROGRESS } from "../../core/commands/command-progress.ts";
import { Outage } from "../../core/errors.ts";
import { expiryKey, ownerRows } from "../../schemas/history-keys.ts";
import { decodePointer } from "../../schemas/history-values.ts";
import { LinkResolver } from "../../serving/links/link-resolver.ts";
import { command, create, settingsOf, update } from "../support/link-commands.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { collect, newStores } from "../support/stores.ts";
import { click, openWorld, times } from "../support/world.ts";
import { decideInRace } from "./racing-deciders.ts";

const KEYS = ["a", "b", "c"];

/** Random commands, many of them stale or hopeless, and what a plain reading makes of them. */
function randomHistory(random) {
  const links = new Map();
  const commands = times(60, (time) => {
    const [key, url, expiresAt] = [
      random.pick(KEYS),
      `https://${time}.example/`,
      random.pick([null, time + 2, time + 9]),
    ];
    const held = links.get(key);
    const claim = held && random.chance(0.8) ? held.claim : "stale";
    const isOurs = held?.claim === claim;
    const isActive = held?.url !== undefined && (held.expiresAt ?? Number.POSITIVE_INFINITY) > time;
    const action = random.pick(["create", "create", "update", "update", "delete", "expire"]);
    if (action === "create" && (!held || (isOurs && !isActive))) links.set(key, { claim: `c${time}`, url, expiresAt });
    if (action === "update" && isOurs && isActive) links.set(key, { claim, url, expiresAt });
    if (isOurs && (action === "delete" || (action === "expire" && !isActive))) links.set(key, { claim });
    const bodies = {
      create: { replaces: claim, resets: [], owner: "u", settings: settingsOf(url, expiresAt) },
      update: { claim, changes: { url, expiresAt } },
    };
    const body = bodies[action] ?? { claim };
    return {
      command: command(action, key, body, { id: `c${time}`, time }),
      position: FIRST_PROGRESS.checkpoint + time,
    };
  });
  return { commands, links };
}

test.each(times(20, (index) => index + 1))(
  "seed %i: racing and crashing processors decide as one would",
  async (seed) => {
    const random = seededRandom(seed);
    const { commands, links } = randomHistory(random);
    const { stores } = await newStores();
    await decideInRace(stores, commands, random);

    const stored = await new LinkResolver({ ...stores, now: () => 0 }).readStored(KEYS);
    const summary = ({ claim, settings }) => ({ claim, url: settings?.url, expiresAt: settings?.expiresAt });
    expect(new Map([...stored].map(([key, link]) => [key, summary(link)]))).toEqual(links);
    const indexed = async (range) =>
      (await collect(stores.history.scan(range))).flatMap(({ value }) => decodePointer(value)?.claim ?? []).sort();
    const claimsWith = (field) => [...links.values()].flatMap((link) => (link[field] ? link.claim : [])).sort();
    expect(await indexed(ownerRows("u"))).toEqual(claimsWith("url"));
    expect(await indexed({ from: expiryKey(0, ""), to: expiryKey(1000, "") })).toEqual(claimsWith("expiresAt"));
  },
);

async function openResolver() {
  const world = await openWorld();
  const links = new LinkResolver(world.installation);
  await links.refresh();
  return {
    world,
    links,
    submit: world.installation.submit,
    urlOf: async (key) => (await links.resolve(key))?.settings.url,
  };
}

test("a look-up that an edit overtakes is not remembered", async () => {
  const { world, links, submit, urlOf } = await openResolver();
  await submit([create("a")]);
  world.onNext("linkCache.fill", () => submit([update("a")]).then(links.refresh));
  expect([await urlOf("a"), await urlOf("a")]).toEqual(["https://old.example/", "https://new.example/"]);
});

test("a request does not take 'unknown' from a look-up that began before it", async () => {
  const { world, submit, urlOf } = await openResolver();
  let later;
  world.onNext("linkCache.fill", async () => {
    await submit([create("a")]);
    later = urlOf("a");
  });
  expect([await urlOf("a"), await later]).toEqual([undefined, "https://old.example/"]);
});

async function afterManyEdits() {
  const resolver = await openResolver();
  const { submit, urlOf } = resolver;
  await submit(KEYS.map((key) => create(key)));
  await Promise.all(KEYS.map(urlOf));
  await submit([update("a"), ...times(5000, () => update("b"))]);
  return { ...resolver, remembered: () => KEYS.filter((key) => resolver.links.recall(key)) };
}

test("an edge that has missed more edits than are listed forgets those links, and no others", async () => {
  const { links, urlOf, remembered } = await afterManyEdits();
  await links.refresh();
  expect([remembered(), await urlOf("a")]).toEqual([["c"], "https://new.example/"]);
});

test("while the log does not say which they were it serves none from memory, and if that fails it forgets all", async () => {
  const { world, links, remembered } = await afterManyEdits();
  let fail;
  const failed = new Promise((_, reject) => (fail = reject));
  world.onNext("log.openReader", () => ({ read: () => failed, async close() {} }));
  const refreshed = links.refresh();
  await expect.poll(remembered, EVENTUALLY).toEqual([]);
  fail(new Outage("store-unavailable", "cut off"));
  await refreshed;
  expect(remembered()).toEqual([]);
});

test("misses that come together are one read of history", async () => {
  const { world, submit, urlOf } = await openResolver();
  await submit(KEYS.map((key) => create(key)));
  const reads = world.watch("history.get");
  await Promise.all(times(300, (index) => urlOf(KEYS[index % 3])));
  expect(reads.map(([keys]) => keys.length)).toEqual([3]);
});

test("a wiped history is never read as 'no such link', and gets its links back unaided", async () => {
  const { world, links, submit, urlOf } = await openResolver();
  await submit([create("a")]);
  await links.refresh();
  await world.wipe("history");
  await expect(urlOf("a")).rejects.toMatchObject({ code: "history-missing" });
  await submit([]);
  expect(await urlOf("a")).toBe("https://old.example/");
});

test("a history that is wiped while commands are decided gets no checkpoint from them", async () => {
  const { world, submit, urlOf } = await openResolver();
  await submit([create("a")]);
  world.onNext("linkCache.publish", () => world.wipe("history"));
  await expect(submit([create("b")])).rejects.toMatchObject({ code: "history-missing" });
  await submit([]);
  expect([await urlOf("a"), await urlOf("b")]).toEqual(Array(2).fill("https://old.example/"));
});

test("only a winning claim resets an alias, once, however late a zombie repeats it", async () => {
  const { world, submit } = await openResolver();
  const heir = (id, replaces) =>
    command(
      "create",
      "a",
      { owner: "u", settings: settingsOf("https://new.example/"), replaces, resets: ["click"] },
      { id },
    );
  await submit([create("a"), command("delete", "a", { claim: "a" }), heir("loser", "stale")]);
  await world.send(click("link:a"), click("link:a"));
  expect(await world.total("link:a")).toBe(2);

  const overtake = async (appendLate) => {
    await submit([]);
    await world.send(click("link:a"));
    await world.reconcile();
    await world.wipe("live", "cache");
    return appendLate();
  };
  world.onNext("log.append", overtake, (topic) => topic === "activity");
  await submit([heir("winner", "a"), heir("rival", "a")]);
  await world.process();
  expect(await world.total("link:a")).toBe(1);
  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 0 });
});

test("a flood of questions about owners is refused before it crowds out a redirect", async () => {
  const { links, submit, urlOf } = await openResolver();
  await submit([create("a")]);
  const flood = Promise.allSettled(times(20_001, (index) => links.linkOf(`link:k${index}`)));
  expect(await urlOf("a")).toBe("https://old.example/");
  expect((await flood).flatMap(({ reason }) => reason?.code ?? [])).toEqual(["overloaded"]);
});

test("a link records whether it replaced another, and so does its tombstone", async () => {
  const { links, submit } = await openResolver();
  const heir = { owner: "u", settings: settingsOf("https://new.example/"), replaces: "a", resets: [] };
  await submit([create("a")]);
  expect(await links.linkOf("link:a")).toMatchObject({ claim: "a", reused: false });
  await submit([command("delete", "a", { claim: "a" }), command("create", "a", heir, { id: "heir" })]);
  expect(await links.linkOf("link:a")).toMatchObject({ claim: "heir", reused: true });
  await submit([command("delete", "a", { claim: "heir" })]);
  expect(await links.linkOf("link:a")).toMatchObject({ ended: { how: "deleted" }, reused: true });
});
