import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { SignJWT } from "jose";
import { expect, test } from "vitest";
import { BROWSER, openApi, TARGET } from "../support/api.ts";
import { geoDatabase } from "../support/geo-database.ts";
import { fileOf } from "../support/run-cli.ts";
import { times } from "../support/world.ts";

const SECRET = "a-secret-of-at-least-thirty-two-bytes";
const DAY = 24 * 3600 * 1000;

async function withLink(fields, options) {
  const api = await openApi(options);
  expect(await api.shorten({ alias: "x", ...fields })).toMatchObject({ status: 201 });
  const read = async (path = "") => {
    await api.world.process();
    return api.call(`/v1/counts/link:x${path}`);
  };
  const breakdown = async (by) => (await read(`/breakdown?by=${by}`)).items.map(({ value, count }) => [value, count]);
  return { ...api, read, breakdown, clicks: async () => (await read()).counts.click };
}

test("a HEAD with a browser's agent is redirected, and is not a click", async () => {
  const { visit, clicks } = await withLink();
  expect(await visit("x", {}, "HEAD")).toMatchObject({ status: 302, location: TARGET });
  expect(await clicks()).toMatchObject({ total: 0, bots: 0 });
});

test("1,000 Mastodon previews and one browser are one click and 1,000 bots", async () => {
  const { visit, clicks } = await withLink();
  const preview = (index) =>
    visit("x", { "user-agent": `http.rb/5.1.1 (Mastodon/4.2.8; +https://m${index}.example/)` });
  for (let first = 0; first < 1000; first += 50) await Promise.all(times(50, (index) => preview(first + index)));
  await visit("x/");
  expect(await clicks()).toMatchObject({ total: 1, bots: 1000 });
});

test("a visit that a proxy sends twice is one click", async () => {
  const { visit, clicks } = await withLink({}, { settings: { REQUEST_ID_HEADER: "X-Request-Id" } });
  for (const id of ["a", "a", "b"]) await visit("x", { "x-request-id": id });
  expect(await clicks()).toMatchObject({ total: 2 });
});

test("a visit after an edit goes to the new target, and no answer may be cached", async () => {
  const { visit, send, clicks } = await withLink();
  expect(await visit("x")).toMatchObject({ status: 302, location: TARGET, "cache-control": "no-store" });
  await send("PATCH", "/v1/links/x", { url: "https://b.example/" });
  expect(await visit("x")).toMatchObject({ status: 302, location: "https://b.example/" });
  expect(await visit("y")).toMatchObject({ status: 404, "cache-control": "no-store" });
  expect(await clicks()).toMatchObject({ total: 2 });
});

test("a target's escapes come back unchanged, and a query is dropped unless the link forwards it", async () => {
  const url = "https://a.example/a%20b?k=x%2fy%2b";
  expect(await (await withLink({ url })).visit("x?more=1")).toMatchObject({ location: url });
});

test("a forwarded query is raw text, after the target's own and before its fragment", async () => {
  const { visit, send } = await withLink({ forwardQuery: true });
  expect(await visit("x?Some%20Filter=1")).toMatchObject({ location: `${TARGET}?Some%20Filter=1` });
  for (const [own, joined] of [
    ["?k=%2f#top?", "?k=%2f&a+b&a=%0d%0a#top?"],
    ["?", "?a+b&a=%0d%0a"],
    ["#f?g", "?a+b&a=%0d%0a#f?g"],
  ]) {
    await send("PATCH", "/v1/links/x", { url: `${TARGET}${own}` });
    expect(await visit("x/?a+b&a=%0d%0a")).toMatchObject({ location: `${TARGET}${joined}` });
  }
  expect(await visit(`x?${"a".repeat(8193)}`)).toMatchObject({ status: 414 });
});

test("an expired link is gone at once, even from memory, and its counts stay", async () => {
  const { world, visit, call, clicks } = await withLink({ expiresAt: "2024-03-06T00:00:00Z" });
  expect(await visit("x")).toMatchObject({ status: 302 });
  world.setTime("2024-03-06T00:00:00Z");
  expect(await visit("x")).toMatchObject({ status: 410 });
  expect(await call("/v1/links/x")).toMatchObject({ status: 410, code: "link-expired" });
  expect(await clicks()).toMatchObject({ total: 1 });
});

test.each([
  ["the first untrusted hop from the right", "127.0.0.1, 200.0.0.0/8", "201.1.1.1, 9.9.9.9, 200.0.0.1", "BR"],
  ["a proxy that is not trusted", "127.0.0.1", "9.9.9.9, 200.0.0.1", "PT"],
  ["a hop with a port", "loopback, 9.0.0.0/8", "[::ffff:201.1.1.1]:80, 9.9.9.9:443", "PT"],
  ["the socket's peer while no proxy is configured", "", "200.0.0.1", "BR"],
  ["unknown if that is no address", "loopback", "unknown", null],
])("the client is %s", async (_, TRUSTED_PROXIES, forwarded, country) => {
  const settings = { TRUSTED_PROXIES, GEOIP_FILE: fileOf(geoDatabase("BR", "PT")) };
  const { visit, breakdown } = await withLink({}, { settings });
  await visit("x", { "x-forwarded-for": forwarded });
  expect(await breakdown("country")).toEqual([[country, 1]]);
});

test.each([
  [{ COUNTRY_HEADER: "CF-IPCountry" }, "JP"],
  [{ COUNTRY_HEADER: "CF-IPCountry", TRUSTED_PROXIES: "10.0.0.0/8" }, null],
  [{}, null],
])("with %j, a CDN's country header gives %s", async (settings, country) => {
  const { visit, breakdown } = await withLink({}, { settings });
  await visit("x", { "cf-ipcountry": "jp", referer: "https://news.example/a?private" });
  expect(await Promise.all(["country", "referrer", "browser", "os", "device"].map(breakdown))).toEqual(
    [country, "news.example", "Firefox", "Linux", "desktop"].map((value) => [[value, 1]]),
  );
});

test("a redirect waits for the spool, and for no other store", async () => {
  const { world, visit, clicks } = await withLink();
  await visit("x");
  const release = world.hold("log.append", "live.read", "live.apply", "history.get", "linkCache.get", "shared.offer");
  expect((await Promise.all(times(100, () => visit("x")))).map(({ status }) => status)).toEqual(Array(100).fill(302));
  release();

  const order = [];
  world.onNext("spool.append", async (append) => {
    await visit("healthz");
    await append();
    order.push("spooled");
  });
  order.push((await visit("x")).status);
  expect(order).toEqual(["spooled", 302]);
  expect(await clicks()).toMatchObject({ total: 102 });
});

test("with history down, a remembered link works, and any other key is 503 and never 404", async () => {
  const { world, visit, shorten } = await withLink();
  await shorten({ alias: "cold" });
  await visit("x");
  world.cutOff("history.get");
  const statuses = await Promise.all(["x", "cold", "none"].map(async (key) => (await visit(key)).status));
  expect(statuses).toEqual([302, 503, 503]);
});

test("unknown keys go to the home page if there is one, and the service's own paths do not", async () => {
  const { visit, send } = await withLink({}, { settings: { HOME_URL: "https://home.example" } });
  for (const path of ["", "none", "%zz", "%00", "k".repeat(300)]) {
    expect(await visit(path)).toMatchObject({ status: 302, location: "https://home.example/" });
  }
  await send("DELETE", "/v1/links/x");
  const statuses = await Promise.all(["x", "healthz", "x/y"].map(async (key) => (await visit(key)).status));
  expect(statuses).toEqual([410, 200, 404]);
});

test("a private link lets only listed users with a short-lived token pass, and keeps the token to itself", async () => {
  const { world, visit, clicks } = await withLink(
    { viewers: ["u1", 7], forwardQuery: true },
    { settings: { VIEWER_SECRET: SECRET } },
  );
  const now = world.clock.time / 1000;
  const sign = (claims, secret = SECRET) =>
    new SignJWT({ sub: "u1", exp: now + 60, ...claims }).setProtectedHeader({ alg: "HS256" }).sign(Buffer.from(secret));
  const good = await sign({});
  const unsigned = `${Buffer.from('{"alg":"none"}').toString("base64url")}.${good.split(".")[1]}.`;
  const bad = [{ sub: "u2" }, { sub: undefined }, { exp: now - 60 }, { exp: now + 7200 }, { exp: undefined }];
  for (const token of [
    "",
    "x",
    unsigned,
    await sign({}, `${SECRET}!`),
    ...(await Promise.all(bad.map((each) => sign(each)))),
  ]) {
    const reply = await visit(`x?th_token=${token}`);
    expect([reply.status, reply.location]).toEqual([401, undefined]);
  }
  expect(await visit("x", {}, "HEAD")).toMatchObject({ status: 401 });
  expect(await visit(`x?a=1&th_token=${good}&b`)).toMatchObject({ status: 302, location: `${TARGET}?a=1&b` });
  expect(await visit("x", { cookie: `other=1; th_token=${await sign({ sub: "7" })}` })).toMatchObject({ status: 302 });
  expect(await visit("x", { authorization: `Bearer ${good}` })).toMatchObject({ status: 302 });
  expect(await clicks()).toMatchObject({ total: 3 });
});

test("visitors are estimated by day, alike on every edge, and no address is stored", async () => {
  const settings = { TRUSTED_PROXIES: "loopback" };
  const { world, visit, read } = await withLink({}, { settings });
  const other = await openApi({ world, settings, roles: ["api"] });
  const from = (last) => ({ "x-forwarded-for": `203.0.113.${last}` });
  for (const each of [visit, visit, other.visit]) await each("x", from(1));
  await visit("x", { ...from(2), "user-agent": "curl/8" });
  await world.reconcile();
  world.clock.time += DAY;
  await Promise.all(times(200, (index) => visit("x", from(index % 100))));

  const { items, ...labels } = await read("/visitors?from=2024-03-04");
  expect(labels).toMatchObject({ estimate: true, partial: false });
  expect(items.slice(0, 2)).toEqual([
    { day: "2024-03-04", visitors: 0 },
    { day: "2024-03-05", visitors: 1 },
  ]);
  expect(Math.abs(items[2].visitors - 100)).toBeLessThan(20);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect((await read("/visitors?from=2024-03-04")).items).toEqual(items);
  expect(await read("/visitors?from=2023-01-01")).toMatchObject({ status: 400, code: "range-too-wide" });

  const { dataDir } = world.settings;
  const files = readdirSync(dataDir, { recursive: true }).map((name) => join(dataDir, name));
  const stored = files
    .filter((file) => statSync(file).isFile() && file.endsWith(".mdb"))
    .map((file) => readFileSync(file));
  expect(["link:x", "203.0.113", BROWSER].map((text) => stored.some((bytes) => bytes.includes(text)))).toEqual([
    true,
    false,
    false,
  ]);
});
