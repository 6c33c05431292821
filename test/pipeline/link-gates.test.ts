import { expect, test } from "vitest";
import { replay, verify } from "../../app/batch/batch-runs.ts";
import { MINUTE_MS } from "../../core/limits.ts";
import { BROWSER, openApi, TARGET } from "../support/api.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { storesWith } from "../support/search-stores.ts";
import { times } from "../support/world.ts";

const tally = (replies) =>
  replies.reduce((all, { status }) => Object.assign(all, { [status]: (all[status] ?? 0) + 1 }), {});

test("with 200 visitors at once on three edges, a limit of 50 lets 50 through and counts 50", async () => {
  const first = await openApi();
  const { world } = first;
  const edges = [first, await openApi({ world, roles: ["api"] }), await openApi({ world, roles: ["api"] })];
  await first.shorten({ alias: "x", maxVisits: 50 });
  const crowd = async () => tally(await Promise.all(times(200, (at) => edges[at % 3].visit("x"))));
  expect(await crowd()).toEqual({ 302: 50, 410: 150 });
  await world.process();
  expect(await world.total("link:x")).toBe(50);
  // An edge that has been refused asks no more.
  const end = await world.stores.log.ranges("commands");
  expect(await crowd()).toEqual({ 410: 200 });
  expect(await world.stores.log.ranges("commands")).toEqual(end);

  expect(await first.send("PATCH", "/v1/links/x", { maxVisits: 60 })).toMatchObject({ visitsUsed: 50 });
  for (const edge of edges)
    await expect.poll(async () => (await edge.visit("x", {}, "HEAD")).status, EVENTUALLY).toBe(403);
  expect(await crowd()).toEqual({ 302: 10, 410: 190 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("ten link previews, then a person, on a link limited to one visit: the person gets through", async () => {
  const { world, url, shorten, visit } = await openApi();
  await shorten({ alias: "x", maxVisits: 1, fallbackUrl: "https://b.example/" });
  const agents = [
    "Slackbot-LinkExpanding 1.0",
    "facebookexternalhit/1.1",
    "WhatsApp/2.23.20.0",
    "TelegramBot",
    "Twitterbot/1.0",
    "curl/8",
    "",
  ];
  const previews = [
    ...agents.map((agent) => ({ headers: { "user-agent": agent } })),
    { method: "HEAD" },
    { headers: { "sec-purpose": "prefetch" } },
    { headers: { "x-moz": "prefetch" } },
  ];
  for (const { method, headers } of previews) {
    const reply = await fetch(`${url}/x`, {
      method,
      redirect: "manual",
      headers: { "user-agent": BROWSER, ...headers },
    });
    expect([reply.status, JSON.stringify([...reply.headers, await reply.text()]).includes("a.example")]).toEqual([
      403,
      false,
    ]);
  }
  expect([(await visit("x")).location, (await visit("x")).location]).toEqual([TARGET, "https://b.example/"]);
  await world.process();
  expect((await world.read("link:x")).counts.click).toMatchObject({ total: 1, bots: 0 });
});

test("with no verdict the answer is 503, and neither a retraction nor the loss of every view gives a visit back", async () => {
  const api = await openApi();
  const { world } = api;
  await api.shorten({ alias: "x", maxVisits: 3 });
  const mend = world.cutOff("log.append");
  expect(await api.visit("x")).toMatchObject({ status: 503 });
  mend();
  // The log may take an append twice.
  world.onNext(
    "log.append",
    (call) => call().then(() => call()),
    (topic) => topic === "commands",
  );
  for (const _ of [1, 2]) expect(await api.visit("x")).toMatchObject({ status: 302 });
  await world.process();
  const admin = await api.as({ name: "root", scopes: ["admin"] });
  expect(await admin.call("/v1/retractions", { where: "true" })).toMatchObject({ events: 2 });
  await api.stop();

  await world.wipe("live", "cache", "linkCache", "feedCache", "shared", "history");
  await replay(await world.foundation());
  await world.restart();
  const { visit } = await openApi({ world });
  expect(tally([await visit("x"), await visit("x")])).toEqual({ 302: 1, 410: 1 });
});

const PASSWORD = "sésame, ouvre-toi";

function formAt(url) {
  return async (password, headers = {}, path = "x") => {
    const body = new URLSearchParams({ password, from: "news.example" });
    const reply = await fetch(`${url}/${path}`, {
      method: "POST",
      body,
      redirect: "manual",
      headers: { "user-agent": BROWSER, ...headers },
    });
    return { status: reply.status, location: reply.headers.get("location"), text: await reply.text() };
  };
}

test("a password is asked for by a form, a click counts once the visitor is let in, and no store has the password", async () => {
  const { world, url, shorten, send, call, visit } = await openApi();
  const create = () =>
    shorten({ alias: "x", password: PASSWORD, maxVisits: 2, forwardQuery: true }, { "idempotency-key": "k" });
  const made = await create();
  expect(await create()).toEqual(made);
  expect(
    await shorten({ alias: "x", password: "other", maxVisits: 2, forwardQuery: true }, { "idempotency-key": "k" }),
  ).toMatchObject({ status: 422 });
  expect([made.hasPassword, /scrypt|ouvre/.test(JSON.stringify([made, await call("/v1/links")]))]).toEqual([
    true,
    false,
  ]);

  const page = await fetch(`${url}/x`, { headers: { referer: 'x://a"b&c/' } });
  const html = await page.text();
  expect([
    page.status,
    html.includes("a.example"),
    /<form method="post">.*value="a&quot;b&amp;c".*name="password"/s.test(html),
  ]).toEqual([401, false, true]);
  const enter = formAt(url);
  expect(await enter("wrong")).toMatchObject({
    status: 401,
    location: null,
    text: expect.stringContaining("is wrong"),
  });
  expect(await enter("x".repeat(5000))).toMatchObject({ status: 413 });
  expect(await enter(PASSWORD.normalize("NFD"), {}, "x?a=1")).toMatchObject({ status: 302, location: `${TARGET}?a=1` });
  await world.process();
  expect(await call("/v1/counts/link:x/breakdown?by=referrer")).toMatchObject({
    items: [{ value: "news.example", count: 1 }],
  });
  expect(await call("/v1/links/x")).toMatchObject({ visitsUsed: 1 });

  await send("PATCH", "/v1/links/x", { password: "next one" });
  expect(await enter(PASSWORD)).toMatchObject({ status: 401 });
  await world.reconcile();
  expect([await storesWith(world, "ouvre-toi"), await storesWith(world, "next one")]).toEqual([[], []]);
  // The hash is only where a link is kept, and what it is rebuilt from.
  expect(
    (await storesWith(world, "scrypt$")).filter((store) => !/^(commands|log|history|kafka|hbase|redis)/.test(store)),
  ).toEqual([]);
  await send("PATCH", "/v1/links/x", { password: null });
  expect([(await enter("next one")).status, (await visit("x")).status]).toEqual([404, 302]);
});

test("a network has ten wrong guesses on all edges together, which costs nobody else anything", async () => {
  const settings = { TRUSTED_PROXIES: "loopback" };
  const { world, url, shorten } = await openApi({ settings });
  const edges = [url, (await openApi({ world, roles: ["api"], settings })).url].map(formAt);
  await shorten({ alias: "x", password: PASSWORD });
  const from = (address) => ({ "x-forwarded-for": address });
  expect(tally(await Promise.all(times(60, (at) => edges[at % 2](PASSWORD, from("2001:db8::1")))))).toEqual({
    302: 60,
  });
  const guesses = await Promise.all(times(30, (at) => edges[at % 2](`guess ${at}`, from(`2001:db8::${at}`))));
  expect(tally(guesses)).toEqual({ 401: 10, 429: 20 });
  expect(await edges[0](PASSWORD, from("2001:db8::1"))).toMatchObject({ status: 429 });
  expect(await edges[0](PASSWORD, from("2001:db8:1::1"))).toMatchObject({ status: 302 });
  await shorten({ alias: "y", password: PASSWORD });
  await Promise.all(times(100, (at) => edges[0](`more ${at}`, from("2001:db8::1"))));
  expect(await edges[0](PASSWORD, from("2001:db8::1"), "y")).toMatchObject({ status: 302 });
  world.clock.time += 10 * MINUTE_MS;
  expect(await edges[0](PASSWORD, from("2001:db8::1"))).toMatchObject({ status: 302 });
});
