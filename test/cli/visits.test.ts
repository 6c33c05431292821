import { expect, test } from "vitest";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { openApi, TARGET } from "../support/api.ts";
import { importPorts, sourceOf } from "../support/files.ts";
import { click, times } from "../support/world.ts";

async function withLinks(keys) {
  const api = await openApi();
  const table = ["key,url", ...keys.map((key, at) => `"${key}",${TARGET}${at}`)].join("\n");
  await importLinks(importPorts(api.world), { ...sourceOf(table), ownerOf: () => "test" });
  const clicks = async (key) => {
    await api.world.process();
    return (await api.call(`/v1/counts/${encodeURIComponent(`link:${key}`)}`)).counts.click;
  };
  return { ...api, clicks };
}

test("a near miss goes to the link that was meant and counts for it, unless that very key exists", async () => {
  const { visit, clicks } = await withLinks(["sale", "café", "❤️", "구글", "sale!", "a(b)"]);
  const meant = [
    ["sale.", "sale)", "sale,", "sale。", "sale ", "sale).»"],
    ["cafe\u0301", "café."],
    ["❤"],
    ["구글".normalize("NFD")],
    ["sale!", "sale!."],
    ["a(b))."],
  ];
  for (const [at, paths] of meant.entries()) {
    for (const path of paths) expect((await visit(encodeURIComponent(path))).location, path).toBe(`${TARGET}${at}`);
  }
  for (const path of ["sale-", "Sale", "sales", "."]) expect((await visit(path)).status, path).toBe(404);
  expect(await clicks("sale")).toMatchObject({ total: 6 });
});

test("a prefetch is refused and uncounted, and a visit with no agent is a bot's", async () => {
  const { visit, clicks } = await withLinks(["x"]);
  for (const [name, value] of [
    ["sec-purpose", "prefetch;prerender"],
    ["purpose", "prefetch"],
    ["x-moz", "prefetch"],
  ]) {
    expect(await visit("x", { [name]: value })).toMatchObject({ status: 403, "cache-control": "no-store" });
  }
  expect(await visit("x", { "user-agent": "" })).toMatchObject({ status: 302 });
  expect(await clicks("x")).toMatchObject({ total: 0, bots: 1 });
});

test("the root leads to the dashboard, and robots.txt and the favicon are answered", async () => {
  const { url, visit } = await openApi();
  expect(await visit("")).toMatchObject({ status: 302, location: "dashboard/" });
  expect(await (await fetch(`${url}/robots.txt`)).text()).toContain("Disallow: /v1/");
  expect(await visit("favicon.ico")).toMatchObject({ status: 200, "content-type": expect.stringContaining("image/") });
  for (const [path, type] of [
    ["/sale", "html"],
    ["login", "html"],
    ["v1/nothing", "problem+json"],
  ]) {
    expect(await visit(path, { accept: "text/html" })).toMatchObject({
      status: 404,
      "content-type": expect.stringContaining(type),
    });
  }
  expect(await visit("nothing", { accept: "*/*" })).toMatchObject({
    "content-type": expect.stringContaining("problem+json"),
  });
});

test("an unknown parameter is refused by its name", async () => {
  const { call, raw } = await openApi();
  expect(await call("/v1/counts/link:a/series?country=JP")).toMatchObject({
    status: 400,
    code: "unknown-parameter",
    detail: expect.stringMatching(/"country".*interval/),
  });
  expect(await call("/v1/events?constructor", click("link:a"))).toMatchObject({
    status: 400,
    code: "unknown-parameter",
  });
  expect((await raw("HEAD", "/v1/counts/link:a?viewer=a")).status).toBe(200);
});

test("an event's bot overrides its agent, and an amount other than 1 is rejected", async () => {
  const { post, clicks } = await withLinks([]);
  const fields = [
    { bot: true },
    { bot: false, userAgent: "curl/8" },
    { userAgent: "okhttp/4.12.0", amount: 1 },
    { amount: 5 },
    { bot: "no" },
  ];
  expect(await post(fields.map((each) => click("link:a", each)))).toMatchObject({
    accepted: 3,
    rejected: [{ index: 3, message: expect.stringContaining("amount") }, { index: 4 }],
  });
  expect(await clicks("a")).toMatchObject({ total: 2, bots: 1 });
});

test("a body of brackets is refused on every route before it is parsed", async () => {
  const { call } = await openApi();
  const padded = JSON.stringify(click("link:a", { pad: times(20_000, () => ({})) }));
  for (const path of ["/v1/events", "/v1/links", "/v1/posts"]) {
    for (const body of [
      "[".repeat(4_000_000) + "]".repeat(4_000_000),
      `[${Array(100).fill(padded)}]`,
      Array(100).fill(padded).join("\n"),
    ]) {
      expect(await call(path, body), path).toMatchObject({ status: 400, code: "body-too-complex" });
    }
  }
  expect(await call("/v1/posts", `{"a":[${Array(1_000_000).fill(0)}]}`)).toMatchObject({
    status: 413,
    code: "body-too-large",
  });
});
