import { renameSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { verify } from "../../app/batch/batch-runs.ts";
import { sweepLinks } from "../../batch/links/sweep-links.ts";
import { DAY_MS } from "../../core/limits.ts";
import { entityRows } from "../../schemas/history-keys.ts";
import { openApi, TARGET } from "../support/api.ts";
import { EVENTUALLY, fileOf } from "../support/run-cli.ts";
import { collect } from "../support/stores.ts";
import { times } from "../support/world.ts";

const IPHONE =
  "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1";
const to = (path) => `https://b.example/${path}`;

test("rules and a split choose the target, a visitor keeps their variant, and analytics groups by both", async () => {
  const { world, shorten, visit, call } = await openApi({
    settings: { TRUSTED_PROXIES: "loopback", COUNTRY_HEADER: "x-country" },
  });
  const rules = [
    { when: { country: ["de", "uk"], os: ["IOS"], device: ["mobile"] }, url: to("app?utm_source=rule"), name: "app" },
    { when: { language: ["pt-br"] }, url: to("pt") },
  ];
  const split = [3, 1].map((weight) => ({ url: to(weight), weight }));
  expect(await shorten({ alias: "x", rules, split, forwardQuery: true })).toMatchObject({
    rules: [{ when: { country: ["DE", "GB"], os: ["iOS"] } }, { when: { language: ["pt-BR"] } }],
    split,
  });
  expect((await visit("x?a=1", { "x-country": "DE", "user-agent": IPHONE })).location).toBe(
    to("app?utm_source=rule&a=1"),
  );
  expect((await visit("x", { "x-country": "DE", "accept-language": "pt-BR,en;q=0.5" })).location).toBe(to("pt"));

  const visitAll = () =>
    Promise.all(times(200, async (at) => (await visit("x", { "x-forwarded-for": `192.0.2.${at}` })).location));
  const first = await visitAll();
  world.clock.time += DAY_MS;
  expect(await visitAll()).toEqual(first);
  const heavy = first.filter((url) => url === to(3)).length;
  // Six standard deviations, since a link's id is random.
  expect(Math.abs(heavy - 150)).toBeLessThan(37);

  const groups = async (term) =>
    Object.fromEntries(
      (await call(`/v1/analytics?groupBy=${term}`)).items?.map((item) => [item[term], item.count]) ?? [],
    );
  await expect.poll(() => groups("p.variant"), EVENTUALLY).toEqual({ 1: 2 * heavy, 2: 400 - 2 * heavy, null: 2 });
  expect(await groups("p.rule")).toEqual({ app: 1, 2: 1, null: 400 });
  expect(await groups("p.utm_source")).toEqual({ rule: 1, null: 401 });
});

test("every target passes the usual checks, and a rule that could never hold is refused", async () => {
  const settings = { PUBLIC_URL: "https://sho.rt", BLOCKLIST_FILE: fileOf("evil.example"), URL_SCHEMES: "MyApp://" };
  const { shorten, visit } = await openApi({ settings });
  const when = { country: ["DE"] };
  for (const [url, code] of [
    ["https://a.evil.example/", "blocked-url"],
    ["myapp://EVIL.example/", "blocked-url"],
    ["https://sho.rt/x", "own-url"],
    ...["javascript:alert(1)", " Java\tScript:1", "data:text/html,x", "file:///etc/passwd", "other://x", "mailto:"].map(
      (each) => [each, "invalid-url"],
    ),
  ]) {
    for (const fields of [{ url }, { fallbackUrl: url }, { rules: [{ when, url }] }, { split: [{ url, weight: 1 }] }])
      expect(await shorten(fields), url).toMatchObject({ status: 400, code });
  }
  for (const [fields, detail] of [
    [{ rules: [{ when: { country: ["Germany"] }, url: TARGET }] }, "rules[0].when.country[0] must be a country's code"],
    [{ rules: [{ when: { country: ["QQ"] }, url: TARGET }] }, "must be a country's code"],
    [{ rules: [{ when: { device: ["phone"] }, url: TARGET }] }, "must be one of"],
    [{ rules: [{ when: { contry: ["DE"] }, url: TARGET }] }, "no fields but country"],
    [{ rules: [{ when: { os: [] }, url: TARGET }] }, "must have a condition"],
    [{ rules: Array(101).fill({ when, url: TARGET }) }, "at most 100 rules"],
    [{ split: [{ url: TARGET, weight: 0 }] }, "a weight above 0"],
    [
      {
        split: [
          { url: TARGET, weight: 1, name: "2" },
          { url: TARGET, weight: 1 },
        ],
      },
      "different names",
    ],
    [{ maxVisits: 0 }, "from 1 to"],
    [{ password: "" }, "1 to 256"],
    [{ startsAt: "2040-01-01T00:00:00Z" }, "before the link expires"],
  ]) {
    expect(await shorten(fields)).toMatchObject({
      status: 400,
      code: "invalid-field",
      detail: expect.stringContaining(detail),
    });
  }
  for (const url of ["mailto:a@a.example?subject=é", "tel:+1 555 0100", "myapp://open/1"])
    expect(await visit((await shorten({ url })).key)).toMatchObject({ status: 302, location: encodeURI(url) });
});

test("a link is 404 before its start, and after its end leads to its fallback until it is deleted. Neither is a click", async () => {
  const { world, shorten, visit, send } = await openApi();
  await shorten({
    alias: "x",
    startsAt: "2024-03-06T00:00:00Z",
    expiresAt: "2024-03-07T00:00:00Z",
    fallbackUrl: to("over"),
  });
  expect(await visit("x")).toMatchObject({ status: 404 });
  expect(await send("PATCH", "/v1/links/x", { expiresAt: "2024-03-05T23:00:00Z" })).toMatchObject({ status: 400 });
  world.setTime("2024-03-06T00:00:00Z");
  expect(await visit("x")).toMatchObject({ location: TARGET });
  world.setTime("2024-03-07T00:00:00Z");
  expect(await visit("x")).toMatchObject({ status: 302, location: to("over") });
  expect(await sweepLinks(world.installation)).toBe(1);
  expect(await visit("x")).toMatchObject({ status: 302, location: to("over") });
  expect(await send("GET", "/v1/links/x")).toMatchObject({ status: 410, detail: expect.stringContaining(to("over")) });
  await send("DELETE", "/v1/links/x");
  expect(await visit("x")).toMatchObject({ status: 410 });
  await world.process();
  expect(await world.total("link:x")).toBe(1);
});

test("the block list is read again when it changes, applies to existing links, and outlasts a bad file", async () => {
  const path = fileOf("other.example\n");
  const { url, shorten, visit } = await openApi({ settings: { BLOCKLIST_FILE: path } });
  await shorten({ alias: "x", rules: [{ when: { language: ["de"] }, url: to("de") }] });
  const statuses = async () => [(await visit("x")).status, (await visit("x", { "accept-language": "de" })).status];
  expect(await statuses()).toEqual([302, 302]);
  renameSync(fileOf("b.example\n"), path);
  await expect.poll(statuses, EVENTUALLY).toEqual([302, 403]);
  expect(await shorten({ url: to("") })).toMatchObject({ code: "blocked-url" });
  writeFileSync(path, "||broken^\n", { flag: "r+" });
  await expect.poll(async () => (await fetch(`${url}/metrics`)).text(), EVENTUALLY).toContain("block list");
  expect(await statuses()).toEqual([302, 403]);
  writeFileSync(path, "");
  await expect.poll(statuses, EVENTUALLY).toEqual([302, 302]);
});

test("findExisting gives the user's own active link that behaves alike, also to requests that come together", async () => {
  const { shorten, send, call, as } = await openApi();
  const find = (fields) => shorten({ findExisting: true, ...fields });
  await shorten({ maxVisits: 1 });
  await (await as({ name: "other" })).shorten();
  const together = await Promise.all(times(10, () => find()));
  const [{ key }] = together;
  expect(together.map((each) => each.key)).toEqual(Array(10).fill(key));
  expect(together.filter(({ existing }) => !existing)).toMatchObject([{ maxVisits: null, owner: "test" }]);
  expect(await find({ url: "HTTPS://A.example", title: "ignored" })).toMatchObject({
    key,
    title: null,
    existing: true,
  });

  await send("PATCH", `/v1/links/${key}`, { url: to("moved") });
  expect(await find({ url: to("moved") })).toMatchObject({ key });
  const { items } = await call("/v1/links", Array(3).fill({ url: TARGET, findExisting: true }));
  expect(items.map((each) => [each.key === key, each.key === items[0].key, each.existing])).toEqual([
    [false, true, undefined],
    [false, true, true],
    [false, true, true],
  ]);
  await send("DELETE", `/v1/links/${items[0].key}`);
  expect((await find()).existing).toBeUndefined();

  const mixed = await Promise.all(times(10, (at) => find({ url: to("mixed"), maxVisits: 1 + (at % 2) })));
  expect(new Set(mixed.map((each) => each.key)).size).toBe(2);

  expect([(await find({ alias: "a" })).existing, (await find({ alias: "a" })).existing]).toEqual([undefined, true]);
  expect(await find({ alias: "a", url: to("else") })).toMatchObject({ status: 409 });
  expect(await find({ password: "p" })).toMatchObject({ status: 400 });
});

test("findExisting finds a link that has no row by target, as version 0.1 made them, and verify misses nothing meanwhile", async () => {
  const { world, shorten } = await openApi();
  const { history } = world.stores;
  // As if its processor had not known of those rows.
  world.hooks.set("history.put", (call, rows) => call(rows.filter(({ key }) => !key.startsWith("xtarget\t"))));
  const { key } = await shorten();
  world.hooks.clear();
  expect(await collect(history.scan(entityRows("target")))).toEqual([]);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
  expect(await shorten({ findExisting: true })).toMatchObject({ key, existing: true });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
  await history.remove(await collect(history.scan(entityRows("target"))));
  expect(await verify(world.installation)).toMatchObject({ differences: 1 });
});

test("an administrator gives a link away, with its counts and its place in the lists", async () => {
  const { shorten, send, call, as } = await openApi();
  const [admin, ada] = [await as({ name: "root", scopes: ["admin"] }), await as({ name: "ada" })];
  await shorten({ alias: "x" });
  expect(await send("PATCH", "/v1/links/x", { owner: "ada" })).toMatchObject({ status: 403 });
  expect(await admin.send("PATCH", "/v1/links/x", { owner: "ada" })).toMatchObject({ status: 200, owner: "ada" });
  expect([(await call("/v1/links")).items, (await ada.call("/v1/links")).items]).toMatchObject([[], [{ key: "x" }]]);
  for (const path of ["/v1/links/x", "/v1/counts/link:x"])
    expect([(await call(path)).status >= 403, (await ada.call(path)).status]).toEqual([true, 200]);
  expect(await ada.shorten({ findExisting: true })).toMatchObject({ key: "x" });
});

test("many links are edited or deleted in one call, and a bad one is refused alone", async () => {
  const { world, shorten, send, call, visit, as } = await openApi();
  await (await as({ name: "other" })).shorten({ alias: "theirs" });
  const keys = (await call("/v1/links", Array(1000).fill({ url: TARGET }))).items.map(({ key }) => key);
  await shorten({ alias: "x" });
  const good = keys.slice(0, 995).map((key) => ({ key, url: to(key) }));
  const edits = [{ key: "theirs", title: "t" }, { key: "x", url: "nope" }, 7, ...good, good[0]];
  const edit = () => send("PATCH", "/v1/links", edits, { "idempotency-key": "k" });
  const edited = await edit();
  expect(edited.items).toMatchObject(good.map((each, at) => ({ ...each, index: at + 3 })));
  expect(edited.rejected.map(({ index, code }) => [index, code])).toEqual([
    [0, "no-such-link"],
    [1, "invalid-url"],
    [2, "invalid-link"],
    [998, "invalid-field"],
  ]);
  const end = await world.stores.log.ranges("commands");
  expect(await edit()).toEqual(edited);
  expect(await world.stores.log.ranges("commands")).toEqual(end);
  expect((await visit(keys[994])).location).toBe(to(keys[994]));

  const deleted = await call("/v1/links/delete", [
    { key: "theirs" },
    { key: "x", url: TARGET },
    ...keys.slice(2).map((key) => ({ key })),
  ]);
  expect([deleted.items.length, deleted.rejected.map(({ index }) => index)]).toEqual([998, [0, 1]]);
  expect((await call("/v1/links")).items.map(({ key }) => key)).toEqual(["x", keys[1], keys[0]]);
  expect(await call("/v1/links/delete", [{ key: "theirs" }])).toMatchObject({ status: 400, code: "no-valid-link" });
  expect(await send("PATCH", "/v1/links", Array(1001).fill({ key: "x" }))).toMatchObject({ status: 413 });
});
