import jsQR from "jsqr";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { drawKey } from "../../core/links/link-keys.ts";
import { openApi, TARGET } from "../support/api.ts";
import { fileOf } from "../support/run-cli.ts";
import { times } from "../support/world.ts";

test("a link is created with its defaults, read, edited and deleted", async () => {
  const { shorten, call, send, visit } = await openApi({ settings: { PUBLIC_URL: "https://sho.rt/" } });
  const { status, token, ...link } = await shorten({ url: " HTTPS://Bücher.example/a b " });
  expect([status, link]).toEqual([
    201,
    {
      key: expect.stringMatching(/^[0-9A-Za-z]{7}$/),
      domain: null,
      shortUrl: `https://sho.rt/${link.key}`,
      subject: `link:${link.key}`,
      url: "https://xn--bcher-kva.example/a%20b",
      title: null,
      tags: [],
      viewers: null,
      forwardQuery: false,
      rules: [],
      split: [],
      startsAt: null,
      maxVisits: null,
      visitsUsed: 0,
      fallbackUrl: null,
      hasPassword: false,
      owner: "test",
      createdAt: "2024-03-05T12:00:00.000Z",
      expiresAt: "2026-03-05T12:00:00.000Z",
    },
  ]);
  expect(await call(`/v1/counts/${link.subject}?after=${token}`)).toMatchObject({ partial: false });
  expect((await shorten({ url: link.url })).key).not.toBe(link.key);

  const path = `/v1/links/${link.key}`;
  const changes = { title: "<b>", tags: ["a"], expiresAt: null };
  expect(await send("PATCH", path, changes)).toMatchObject({ ...link, ...changes, status: 200 });
  expect(await call(path)).toEqual({ ...link, ...changes, status: 200 });
  for (const _ of [1, 2]) expect(await send("DELETE", path)).toMatchObject({ status: 200 });
  expect(await visit(link.key)).toMatchObject({ status: 410 });
  expect(await send("PATCH", path, changes)).toMatchObject({ status: 410, code: "link-deleted" });
  expect(await shorten({ alias: link.key })).toMatchObject({ status: 409, code: "alias-taken" });
  expect(await call("/v1/links/none")).toMatchObject({ status: 404, code: "no-such-link" });
});

test("each bad field is refused with its cause", async () => {
  const settings = { PUBLIC_URL: "https://sho.rt", BLOCKLIST_FILE: fileOf("evil.example\n10.0.0.1\n") };
  const { shorten, send, call } = await openApi({ settings });
  const longest = TARGET.padEnd(8192, "a");
  for (const [fields, code, cause] of [
    [{ alias: "abcd?env=prod" }, "invalid-alias", 'not "?"'],
    [{ alias: "a".repeat(17) }, "invalid-alias", "1 to 16"],
    [{ alias: "" }, "invalid-alias", "1 to 16"],
    [{ alias: "Metrics" }, "invalid-alias", "reserved"],
    [{ url: undefined }, "missing-field", "url is required"],
    [{ url: "javascript:alert(1)" }, "invalid-url", "http or https"],
    [{ url: "a.example/page" }, "invalid-url", "whole"],
    [{ url: `${longest}a` }, "url-too-long", "8192"],
    [{ url: TARGET.padEnd(2000, "é") }, "url-too-long", "escaped"],
    [{ url: "http://SHO.rt.:80/x/../abc/?q" }, "own-url", "short URL"],
    [{ url: "https://good.example@a.ＥＶＩＬ.example./" }, "blocked-url", "a.evil.example"],
    [{ url: "http://0xa.1/" }, "blocked-url", "10.0.0.1"],
    [{ expiresAt: "2024-03-05T12:00:00Z" }, "invalid-field", "future"],
    [{ expiresAt: "soon" }, "invalid-field", "expiresAt"],
    [{ tags: "a" }, "invalid-field", "list"],
    [{ tags: ["a\n"] }, "invalid-field", "tags[0]"],
    [{ title: "t".repeat(1001) }, "invalid-field", "1000"],
    [{ viewers: ["u1"] }, "invalid-field", "TALLYHOUSE_VIEWER_SECRET"],
    [{ viewer: ["u1"] }, "invalid-field", '"viewer" is not one of'],
  ]) {
    expect(await shorten(fields)).toMatchObject({ status: 400, code, detail: expect.stringContaining(cause) });
  }
  expect(await call("/v1/links", "{")).toMatchObject({ status: 400, code: "invalid-json" });
  for (const url of [longest, "https://sho.rt/blog/post", "https://notevil.example/"]) {
    expect(await shorten({ url })).toMatchObject({ status: 201, url });
  }
  await shorten({ alias: "x" });
  expect(await send("PATCH", "/v1/links/x", { url: "https://evil.example" })).toMatchObject({ code: "blocked-url" });
});

test("in a batch, a bad link is refused alone", async () => {
  const { call } = await openApi({ settings: { LINK_DAYS: "never" } });
  const batch = [{ url: TARGET, alias: "a" }, null, { url: TARGET, alias: "a" }, { url: TARGET }];
  expect(await call("/v1/links", batch)).toMatchObject({
    status: 201,
    items: [{ index: 0, key: "a", expiresAt: null }, { index: 3 }],
    rejected: [
      { index: 1, code: "invalid-link" },
      { index: 2, code: "alias-taken" },
    ],
  });
  expect(await call("/v1/links", batch.slice(0, 2))).toMatchObject({ status: 400, code: "no-valid-link" });
  expect(await call("/v1/links", Array(1001).fill({}))).toMatchObject({ status: 413, code: "too-many-links" });
});

test("a retry with the same Idempotency-Key gets the first result, whatever happened since", async () => {
  const { world, shorten, call, send, as } = await openApi();
  const once = { "idempotency-key": "once" };
  const [first, twin] = await Promise.all([shorten({}, once), shorten({}, once)]);
  expect(twin).toEqual(first);
  world.clock.time += 5000;
  await send("PATCH", `/v1/links/${first.key}`, { title: "edited" });
  expect(await shorten({}, once)).toEqual(first);
  expect(await shorten({ title: "other" }, once)).toMatchObject({ status: 422, code: "idempotency-key-reused" });
  expect((await (await as({ name: "other" })).shorten({}, once)).key).not.toBe(first.key);

  const batch = () => call("/v1/links", [{ url: TARGET, alias: "a" }, { url: TARGET }], { "idempotency-key": "many" });
  expect(await batch()).toEqual(await batch());
  expect((await call("/v1/links")).items).toHaveLength(3);

  const edit = (title) => send("PATCH", "/v1/links/a", { title }, { "idempotency-key": title });
  expect([await edit("A"), await edit("B"), await edit("A")].map(({ title }) => title)).toEqual(["A", "B", "B"]);
});

test("a generated key that a rival takes first is drawn again", async () => {
  const { world, shorten } = await openApi();
  const rival = await openApi({ world, roles: ["api"] });
  let contested;
  const overtake = async (append, _topic, records) => {
    contested = await rival.shorten({ alias: records.get(0)[0].key, url: "https://rival.example/" });
    return append();
  };
  world.onNext("log.append", overtake, (topic) => topic === "commands");
  const link = await shorten();
  expect([contested.status, link.status, link.url]).toEqual([201, 201, TARGET]);
  expect(link.key).not.toBe(contested.key);
  expect(await rival.visit(contested.key)).toMatchObject({ location: "https://rival.example/" });
});

test("generated keys use every character about equally in every place", () => {
  const counts = new Map();
  for (const key of times(31_000, (index) => drawKey(Buffer.from("seed"), String(index)))) {
    for (const [place, character] of [...key].entries())
      counts.set(place + character, (counts.get(place + character) ?? 0) + 1);
  }
  expect(counts.size).toBe(7 * 62);
  expect([...counts.values()].filter((count) => Math.abs(count - 500) > 100)).toEqual([]);
});

test("links are listed newest first, by words and tags", async () => {
  const { call, shorten } = await openApi();
  await shorten({ alias: "a", title: "Spring Sale", tags: ["mail", "eu"] });
  await shorten({ alias: "b", url: "https://shop.example/sale", tags: ["mail"] });
  await shorten({ alias: "c" });
  const keys = async (query) => (await call(`/v1/links?${query}`)).items.map(({ key }) => key).join("");
  const queries = ["", "q=SALE", "q=sale+spring", "tag=mail", "tag=mail&tag=eu", "q=.*", "limit=1&q=sale"];
  expect(await Promise.all(queries.map(keys))).toEqual(["cba", "ba", "a", "ba", "a", "", "b"]);
  expect(await call("/v1/links?cursor=1")).toMatchObject({ status: 400, code: "invalid-parameter" });
});

test("a QR code holds the short URL", async () => {
  const { raw, shorten } = await openApi();
  const { shortUrl } = await shorten({ alias: "x" });
  const png = PNG.sync.read(Buffer.from(await (await raw("GET", "/v1/links/x/qr?format=png&size=300")).arrayBuffer()));
  expect([png.width, jsQR(png.data, png.width, png.height).data]).toEqual([300, shortUrl]);
  const svg = await raw("GET", "/v1/links/x/qr");
  expect([svg.headers.get("content-type"), await svg.text()]).toEqual([
    "image/svg+xml",
    expect.stringMatching(/^<svg /),
  ]);
  expect((await raw("GET", "/v1/links/x/qr?size=5000")).status).toBe(400);
});
