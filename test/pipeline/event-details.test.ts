import { expect, test, vi } from "vitest";
import { archiveAll } from "../../batch/archive/whole-log.ts";
import { activity } from "../../schemas/activity.ts";
import { openApi } from "../support/api.ts";
import { click, like, openWorld, times, unlike } from "../support/world.ts";

const GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)";
const HOUR = 3600 * 1000;

test("raw events say whether each counted, from the log and from the archive, whichever page has the cause", async () => {
  const api = await openApi();
  const { world } = api;
  const admin = await api.as({ name: "test", scopes: ["admin"] });
  const ago = (hours) => world.clock.time - hours * HOUR;
  await world.send(click("link:a", { id: "before" }));
  await world.installation.producer.send([
    activity({ kind: "reset", subject: "link:a", metric: "click", time: ago(0) }),
  ]);
  await world.send(
    click("link:a", { id: "twice", time: ago(30) }),
    click("link:a", { id: "twice", time: ago(20) }),
    click("link:a", { id: "fraud" }),
    click("link:a", { id: "bot", userAgent: GOOGLEBOT }),
    click("link:a", { id: "person", userAgent: GOOGLEBOT, bot: false }),
    like("link:a", "u", ago(2), { id: "like" }),
  );
  await admin.call("/v1/retractions", { where: "id = 'fraud'" });
  await world.send(unlike("link:a", "u", ago(1), { id: "unlike" }));

  for (const _ of ["partly in the log", "archived"]) {
    const seen = [];
    for (let page = { next: "" }; page.next !== null; ) {
      page = await api.call(`/v1/subjects/link:a/events?limit=1${page.next && `&cursor=${page.next}`}`);
      seen.push(
        ...page.items.map(({ type, id, counted, reason, botName }) => [
          type === "reset" ? type : id,
          counted,
          reason,
          botName,
        ]),
      );
    }
    expect(seen).toEqual([
      ["before", false, "reset", null],
      ["reset", true, null, null],
      ["twice", false, "duplicates", null],
      ["fraud", false, "retracted", null],
      ["bot", false, "bots", "Googlebot"],
      ["person", true, null, null],
      ["like", false, "superseded", null],
      ["unlike", false, "superseded", null],
    ]);
    await archiveAll(world.installation);
  }
});

test.each([
  [{}, 1],
  [{ TRUSTED_PROXIES: "loopback" }, 0],
])("with the settings %j, visits through a proxy give %i warning", async (settings, warnings) => {
  const world = await openWorld();
  const logger = { ...world.installation.logger, warn: vi.fn() };
  world.installation.logger = logger;
  const api = await openApi({ world, settings });
  await api.shorten({ alias: "a" });
  await api.visit("a");
  expect(logger.warn).not.toHaveBeenCalled();
  for (const address of ["192.0.2.1", "192.0.2.2"]) await api.visit("a", { "x-forwarded-for": address });
  expect(logger.warn.mock.calls.map(([{ code }]) => code)).toEqual(Array(warnings).fill("proxy-untrusted"));
  expect(JSON.stringify(logger.warn.mock.calls)).not.toContain("192.0.2.");
});

test("a redirect keeps its UTM values, its country and a bot's name", async () => {
  const api = await openApi({ settings: { TRUSTED_PROXIES: "loopback" } });
  const admin = await api.as({ name: "test", scopes: ["admin"] });
  await api.shorten({ alias: "a", url: "https://a.example/?utm_source=site&utm_campaign=spring+sale#utm_medium=no" });
  await api.visit("a", { "x-forwarded-for": "8.8.8.8" });
  await api.visit(`a?utm_source=mail%00&utm_medium=${"%C3%A9".repeat(200)}&utm_campaign=`, {
    "x-forwarded-for": "192.168.1.1",
  });
  for (const agent of [GOOGLEBOT, GOOGLEBOT, "curl/8.5.0", ""]) await api.visit("a", { "user-agent": agent });
  await api.world.process();

  expect((await api.call("/v1/subjects/link:a/events?limit=2")).items).toEqual([
    expect.objectContaining({ country: "US", properties: { utm_source: "site", utm_campaign: "spring sale" } }),
    expect.objectContaining({
      country: null,
      properties: { utm_source: "mail", utm_medium: "é".repeat(128), utm_campaign: "spring sale" },
    }),
  ]);
  expect((await admin.call("/v1/counts/link:a/explain")).bots).toEqual([
    { name: "Googlebot", metric: "click", events: 2 },
    { name: "curl", metric: "click", events: 1 },
    { name: null, metric: "click", events: 1 },
  ]);
});

test("properties beyond their limits reject the event, and name the cause", async () => {
  const api = await openApi();
  const tooMany = Object.fromEntries(times(11, (at) => [`n${at}`, "x"]));
  const bad = [tooMany, { a: "x".repeat(257) }, { a: { b: 1 } }, { "a,b": "x" }, { a: "\n" }, ["x"], "x"];
  const { accepted, rejected } = await api.post(
    [...bad, { size: 42, trial: true, none: null }].map((properties) => click("link:a", { properties })),
  );
  expect([accepted, rejected.map(({ message }) => message)]).toEqual([
    1,
    [
      "properties have more than 10 names",
      'properties have a value of "a" that is longer than 256 bytes',
      'properties have a value of "a" that is not text',
      'properties have the name "a,b", which has a comma',
      'properties have a value of "a" that has a control character or broken Unicode',
      ...times(2, () => "properties must be an object of names and texts"),
    ],
  ]);
  await api.world.process();
  expect((await api.call("/v1/subjects/link:a/events")).items[0].properties).toEqual({ size: "42", trial: "true" });
});

test("top posts and a batch of posts leave out what is deleted, or not for the viewer", async () => {
  const { call, send, post, world } = await openApi();
  for (const [id, audience] of [["open"], ["secret", ["friend"]], ["deleted"]])
    await call("/v1/posts", { id, author: "u", body: id, audience });
  await send("DELETE", "/v1/posts/deleted");
  const ids = ["elsewhere", "open", "secret", "deleted"];
  const { token } = await post(ids.flatMap((id, at) => times(at + 1, (actor) => like(`post:${id}`, `a${actor}`))));
  const top = async (more = "") =>
    (await call(`/v1/top?kind=post&metric=like&limit=2&after=${token}${more}`)).items.map(({ subject }) => subject);
  expect([await top(), await top("&viewer=friend")]).toEqual([
    ["post:open", "post:elsewhere"],
    ["post:secret", "post:open"],
  ]);
  const batch = async (more = "") =>
    (
      await call(
        `/v1/posts?${ids
          .toReversed()
          .map((id) => `id=${id}`)
          .join("&")}${more}`,
      )
    ).items;
  expect([await batch(), await batch("&viewer=u")]).toMatchObject([
    [{ id: "open", counts: { like: { total: 2 } } }],
    [{ id: "secret" }, { id: "open" }],
  ]);

  for (const store of ["feedCache.posts", "history.get"]) world.cutOff(store);
  expect(await call("/v1/top?kind=post&metric=like")).toMatchObject({ items: [], partial: true });
});
