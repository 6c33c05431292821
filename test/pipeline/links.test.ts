import { expect, test } from "vitest";
import { replay, replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { sweepLinks } from "../../batch/links/sweep-links.ts";
import { linkKey } from "../../schemas/history-keys.ts";
import { clientOf, openApi, TARGET } from "../support/api.ts";
import { stack } from "../support/environment.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { openWorld, times } from "../support/world.ts";

const DAY = 24 * 3600 * 1000;

async function twoEdges(settings) {
  const first = await openApi({ settings });
  const second = await openApi({ world: first.world, settings });
  return [first, { ...second, ...clientOf(second.url, first.key) }];
}

test("100 parallel claims of one alias through two edges give one 201", async () => {
  const edges = await twoEdges();
  const claims = await Promise.all(
    times(100, (index) => edges[index % 2].shorten({ alias: "x", url: TARGET + index })),
  );
  expect(claims.map(({ status }) => status).sort()).toEqual([201, ...Array(99).fill(409)]);
  const { url } = claims.find(({ status }) => status === 201);
  for (const { visit } of edges) expect(await visit("x")).toMatchObject({ location: url });
});

test("a new link works at once on an edge that has just refused its key, and changes follow", async () => {
  const [{ shorten, send }, { visit }] = await twoEdges();
  expect(await visit("x")).toMatchObject({ status: 404 });
  await shorten({ alias: "x" });
  expect(await visit("x")).toMatchObject({ status: 302 });
  await send("PATCH", "/v1/links/x", { url: "https://b.example/" });
  await expect.poll(() => visit("x"), EVENTUALLY).toMatchObject({ location: "https://b.example/" });
  await send("DELETE", "/v1/links/x");
  await expect.poll(() => visit("x"), EVENTUALLY).toMatchObject({ status: 410 });
});

test("a thousand of the longest links go in one call, and paging gives each once while others come and go", async () => {
  const { call, shorten, send } = await openApi();
  const { items } = await call("/v1/links", Array(1000).fill({ url: TARGET.padEnd(8192, "a") }));
  expect(new Set(items.map(({ key }) => key)).size).toBe(1000);
  const listed = [];
  for (let cursor = ""; ; ) {
    const page = await call(`/v1/links?limit=100${cursor}`);
    listed.push(...page.items.map(({ key }) => key));
    if (page.next === null) break;
    await Promise.all([shorten(), send("DELETE", `/v1/links/${listed.at(-1)}`)]);
    cursor = `&cursor=${page.next}`;
  }
  expect(listed).toEqual(items.map(({ key }) => key).reverse());
});

test("the sweep removes what has expired and reads nothing else; counts stay", async () => {
  const { world, shorten, send, visit, call } = await openApi();
  const expiresAt = "2024-03-06T00:00:00Z";
  for (const alias of ["old", "extended"]) await shorten({ alias, expiresAt });
  await shorten({ alias: "young" });
  await send("PATCH", "/v1/links/extended", { expiresAt: null });
  await visit("old");
  expect(await sweepLinks(world.installation)).toBe(0);
  world.setTime("2024-03-07T00:00:00Z");
  expect(await sweepLinks(world.installation)).toBe(1);

  const stored = (await world.stores.history.get([linkKey("old")])).get(linkKey("old"));
  expect(stored.value).not.toContain(TARGET);
  expect((await world.stores.linkCache.get(["old"], 0)).links.get("old")?.value).toBe(stack && stored.value);
  expect(await call("/v1/links/old")).toMatchObject({ status: 410, code: "link-expired" });
  expect((await call("/v1/links")).items.map(({ key }) => key)).toEqual(["young", "extended"]);
  await world.process();
  expect(await world.total("link:old")).toBe(1);

  const read = [];
  world.onNext("history.scan", async function* (scan) {
    for await (const page of scan()) yield read.push(...page) && page;
  });
  expect([await sweepLinks(world.installation), read]).toEqual([0, []]);
});

test("after the reuse period an alias can be claimed again, and starts from zero in every view", async () => {
  const { world, shorten, send, visit, as } = await openApi({ settings: { ALIAS_REUSE_DAYS: "2" } });
  const heir = await as({ name: "heir" });
  await shorten({ alias: "x" });
  await visit("x", { referer: "https://history.example/" });
  await world.reconcile();
  world.clock.time += DAY;
  await visit("x", { referer: "https://live.example/" });
  await visit("x", { "user-agent": "curl/8" });
  await send("DELETE", "/v1/links/x");
  await world.process();
  world.clock.time += 2 * DAY - 1;
  expect(await heir.shorten({ alias: "x" })).toMatchObject({ status: 409 });
  world.clock.time += 1;
  const claims = await Promise.all(times(3, () => heir.shorten({ alias: "x", url: "https://new.example/" })));
  expect(claims.map(({ status }) => status).sort()).toEqual([201, 409, 409]);
  expect((await heir.call("/v1/counts/link:x")).counts.click).toEqual({ total: 0, today: 0, history: 0, bots: 0 });
  expect(await visit("x")).toMatchObject({ location: "https://new.example/" });

  const views = async () => {
    await world.process();
    const paths = ["", "/series?from=2024-03-05", "/breakdown?by=referrer", "/visitors?from=2024-03-05"];
    const [counts, ...lists] = await Promise.all(paths.map((path) => heir.call(`/v1/counts/link:x${path}`)));
    return [
      counts.counts.click.total,
      ...lists.map(({ items }) => items.map(({ count, visitors }) => count ?? visitors)),
    ];
  };
  for (const full of [false, true]) {
    expect(await views()).toEqual([1, [0, 0, 0, 1], [1], [0, 0, 0, 1]]);
    expect(await world.reconcile({ full })).toMatchObject({ drift: 0, corrections: [] });
  }
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
  expect(await send("DELETE", "/v1/links/x")).toMatchObject({ status: 404 });

  const copy = await openWorld();
  // As when a server decides the imported commands before the events have come.
  copy.onNext(
    "log.append",
    (append) => copy.installation.submit([]).then(() => append()),
    (topic) => topic === "activity",
  );
  await replayFrom(await copy.foundation(), world.installation.archive);
  expect(await copy.total("link:x")).toBe(1);
});

test("links, edits, deletions and revocations come back by replay, in place and elsewhere", async () => {
  const { world, key, shorten, send, visit, as } = await openApi();
  for (const alias of ["kept", "edited", "deleted"]) await shorten({ alias });
  await send("PATCH", "/v1/links/edited", { url: "https://b.example/" });
  await send("DELETE", "/v1/links/deleted");
  await visit("kept");
  const admin = await as({ name: "root", scopes: ["admin"] });
  await admin.send("DELETE", `/v1/keys/${(await admin.call("/v1/keys?user=root")).items[0].id}`);
  await world.reconcile();

  const copy = await openWorld({ partitions: 3 });
  for (const _ of [1, 2]) await replayFrom(await copy.foundation(), world.installation.archive);
  const rebuilt = await openWorld({
    partitions: 2,
    env: { TALLYHOUSE_ARCHIVE: world.settings.archiveDir },
    start: false,
  });
  await replay(await rebuilt.foundation());
  await rebuilt.restart();

  for (const each of [copy, rebuilt]) {
    const { url } = await openApi({ world: each });
    const { call, visit } = clientOf(url, key);
    expect((await call("/v1/links")).items).toMatchObject([
      { key: "edited", url: "https://b.example/" },
      { key: "kept", url: TARGET },
    ]);
    expect(await visit("deleted")).toMatchObject({ status: 410 });
    expect(await each.total("link:kept")).toBe(1);
    expect(await clientOf(url, admin.key).call("/v1/links")).toMatchObject({ status: 401 });
  }
});
