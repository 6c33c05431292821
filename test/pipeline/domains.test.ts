import { expect, test } from "vitest";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { importPorts, sourceOf } from "../support/files.ts";
import { openWorkspaces } from "../support/workspaces.ts";
import { times } from "../support/world.ts";

const [ONE, TWO] = ["go.one.example", "xn--bcher-kva.example"];
const to = (name) => `https://a.example/${name}`;

async function openDomains(options) {
  const api = await openWorkspaces(options);
  const acme = await api.workspace("acme");
  await api.addDomain(ONE, "acme");
  await api.addDomain("Bücher.example.", "acme", { ignoreCase: true, maxAliasLength: 128 });
  /** Where a visit leads, or else its status. */
  const goes = async (host, path, headers) => {
    const { location, status } = await api.visit(encodeURI(path), { ...(host && { host }), ...headers });
    return location ?? status;
  };
  return { ...api, acme, goes };
}

test("one key on three domains is three links with three counts", async () => {
  const { acme, goes, world } = await openDomains();
  const domains = [undefined, ONE, TWO];
  const links = [];
  for (const [at, domain] of domains.entries()) {
    links.push(await acme.shorten({ alias: "sale", domain, url: to(at) }));
    expect(await Promise.all(times(at + 1, () => goes(domain, "sale")))).toEqual(times(at + 1, () => to(at)));
  }
  expect(links[1]).toMatchObject({
    key: "sale",
    domain: ONE,
    shortUrl: `https://${ONE}/sale`,
    subject: `link:sale@${ONE}`,
    owner: "test",
  });
  await world.process();
  const { items } = await acme.call(`/v1/counts?${links.map(({ subject }) => `subject=${subject}`).join("&")}`);
  expect(items.map(({ counts }) => counts.click.total)).toEqual([1, 2, 3]);

  await acme.send("PATCH", `/v1/links/sale?domain=${ONE}`, { url: to("edited") });
  await acme.send("DELETE", "/v1/links/SALE?domain=bücher.example");
  expect(await Promise.all(domains.map((domain) => goes(domain, "sale")))).toEqual([to(0), to("edited"), 410]);
  expect((await acme.call(`/v1/links?domain=${ONE}`)).items).toMatchObject([{ url: to("edited") }]);
  expect(await goes(undefined, `\x1facme\x1fsale@${ONE}`)).toBe(404);
});

test("a link on a domain is its user's", async () => {
  const { keyIn } = await openDomains();
  const [owner, other] = [await keyIn("acme"), await keyIn("acme", { name: "other" })];
  const { subject, key } = await owner.shorten({ domain: ONE });
  expect([
    await other.call(`/v1/counts/${subject}`),
    await other.call(`/v1/links/${key}?domain=${ONE}`),
    await owner.call(`/v1/counts/${subject}`),
  ]).toMatchObject([{ status: 403 }, { status: 404 }, { status: 200 }]);
});

test("a host is matched in any spelling, and a forwarded one only from a trusted proxy", async () => {
  for (const settings of [{}, { TRUSTED_PROXIES: "loopback" }]) {
    const { acme, goes } = await openDomains({ settings });
    await acme.shorten({ alias: "x", domain: TWO, url: to("theirs") });
    await acme.shorten({ alias: "x", url: to("own") });
    for (const host of [TWO.toUpperCase(), `${TWO}:8443`, `${TWO}.`, `${TWO}.:80`])
      expect(await goes(host, "x")).toBe(to("theirs"));
    expect(await goes("nobody.example", "x")).toBe(to("own"));
    expect(await goes(undefined, "x", { "x-forwarded-host": `${ONE}, ${TWO}` })).toBe(
      to(settings.TRUSTED_PROXIES ? "theirs" : "own"),
    );
  }
});

test("a domain has its own home and fallback, and serves nothing of the installation", async () => {
  const { acme, goes, url, visit } = await openDomains({ settings: { HOME_URL: to("operator") } });
  expect([await goes(ONE, ""), await goes(ONE, "unknown")]).toEqual([404, 404]);
  await acme.send("PATCH", `/v1/domains/${ONE}`, { homeUrl: to("home") });
  await acme.send("PATCH", `/v1/domains/${ONE}`, { fallbackUrl: to("lost") });
  expect([await goes(ONE, ""), await goes(ONE, "unknown"), await goes(undefined, "unknown")]).toEqual([
    to("home"),
    to("lost"),
    to("operator"),
  ]);

  const headers = { host: ONE, authorization: `Bearer ${acme.key}` };
  for (const path of [
    "v1/links",
    "%761/links",
    "/v1/links",
    "dashboard/",
    "metrics",
    "openapi.json",
    "docs",
    `status/domain?domain=${ONE}`,
  ]) {
    expect((await visit(path, headers)).status, path).toBe(404);
  }
  expect([(await visit("v1/events", headers, "POST")).status, await goes(ONE, "robots.txt")]).toEqual([404, 200]);
  const statusOf = async (host) => (await fetch(`${url}/status/domain?domain=${host}`)).status;
  expect(await Promise.all([ONE, "BÜCHER.example", "other.example", ""].map(statusOf))).toEqual([200, 200, 404, 404]);
});

test("aliases have dots and any script, in one spelling and within the domain's length", async () => {
  const { acme, goes, world } = await openDomains();
  const outcomeOf = async (alias, domain) => {
    const { key, code } = await acme.shorten({ alias, domain, url: to("x") });
    return key ?? code;
  };
  const longest = "я".repeat(125);
  expect([
    await outcomeOf("v1.2"),
    await outcomeOf("cafe\u0301"),
    await outcomeOf("café"),
    await outcomeOf("セール", ONE),
    await outcomeOf("Sale", TWO),
    await outcomeOf("SALE", TWO),
    await outcomeOf(longest, TWO),
  ]).toEqual(["v1.2", "café", "alias-taken", "セール", "sale", "alias-taken", longest]);
  for (const alias of ["a".repeat(17), "end.", "..", "a@b", "a\u3164", "a b", "🎉"])
    expect(await outcomeOf(alias, ONE), alias).toBe("invalid-alias");
  expect(
    await Promise.all([goes(undefined, "cafe\u0301"), goes(TWO, "sAlE)."), goes(TWO, longest.toUpperCase())]),
  ).toEqual(times(3, () => to("x")));
  expect(await outcomeOf(undefined, TWO)).toMatch(/^[a-z0-9]{7}$/);

  const subject = `link:${longest}@${TWO}`;
  await acme.send("PUT", `/v1/subjects/${subject}/likes/u7`);
  await world.process();
  expect(await world.reconcile()).toMatchObject({ drift: 0, deadLetters: 0 });
  expect((await acme.call(`/v1/counts/${subject}`)).counts).toMatchObject({ click: { total: 1 }, like: { total: 1 } });
});

test("no link, home or fallback leads to a domain here", async () => {
  const { shorten, acme, operator } = await openDomains({ settings: { PUBLIC_URL: "https://own.example" } });
  for (const url of [`https://${ONE}/x`, "http://BÜCHER.example.:81/"])
    expect(await shorten({ url })).toMatchObject({ code: "own-url" });
  expect(await acme.send("PATCH", `/v1/domains/${ONE}`, { homeUrl: "https://own.example/x" })).toMatchObject({
    code: "own-url",
  });
  const add = async (body) => (await operator.call("/v1/domains", body)).code;
  expect([
    await add({ host: "new.example", fallbackUrl: "https://new.example/x" }),
    await add({ host: "own.example" }),
    await add({ host: ONE }),
    await add({ host: "127.0.0.1" }),
    await add({ host: "https://x.example" }),
  ]).toEqual(["own-url", "own-domain", "domain-taken", "invalid-field", "invalid-field"]);
  expect(await shorten({ domain: ONE })).toMatchObject({ code: "unknown-domain" });
  expect(await shorten({ domain: "own.example" })).toMatchObject({ domain: null });
});

test("a host that changes hands starts empty, and has its links again when it comes back", async () => {
  const { acme, goes, operator, workspace, addDomain } = await openDomains();
  const next = await workspace("next");
  await acme.shorten({ alias: "sale", domain: ONE, url: to("acme") });
  expect(await goes(ONE, "sale")).toBe(to("acme"));
  for (const [name, client] of [
    ["next", next],
    ["default", operator],
  ]) {
    await operator.send("DELETE", `/v1/domains/${ONE}`);
    await addDomain(ONE, name);
    expect([await goes(ONE, "sale"), await goes(ONE, "\x1facme\x1fsale")]).toEqual([404, 404]);
    await client.shorten({ alias: "sale", domain: ONE, url: to(name) });
    expect([await goes(ONE, "sale"), await goes(undefined, `sale@${ONE}`)]).toEqual([to(name), 404]);
  }
  await operator.send("DELETE", `/v1/domains/${ONE}`);
  await addDomain(ONE, "acme");
  expect(await goes(ONE, "sale")).toBe(to("acme"));
});

test("a host that was removed serves no link, and least of all another workspace's", async () => {
  const { acme, goes, operator } = await openDomains();
  await acme.shorten({ alias: "sale", domain: ONE, url: to("acme") });
  await operator.shorten({ alias: "sale", url: to("other") });
  await operator.send("DELETE", `/v1/domains/${ONE}`);
  await operator.send("DELETE", "/v1/workspaces/acme?confirm=acme");
  for (const host of [ONE, TWO]) for (const path of ["sale", ""]) expect(await goes(host, path), path).toBe(404);
  expect([await goes("any.example", "sale"), await goes(ONE, "healthz")]).toEqual([to("other"), 200]);
});

test("an import keeps each link's domain", async () => {
  const { acme, goes, world, workspace, addDomain } = await openDomains();
  await workspace("other");
  await addDomain("theirs.example", "other");
  const file = [
    "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits",
    `2024-01-01T00:00:00Z,,sale,https://${ONE}/sale,${to(1)},,,10`,
    `2024-01-01T00:00:00Z,${TWO},Sale,https://${TWO}/Sale,${to(2)},,,20`,
    `2024-01-01T00:00:00Z,,sale,https://old.example/sale,${to(3)},,,30`,
    `2024-01-01T00:00:00Z,older.example,sale,https://older.example/sale,${to(4)},,,40`,
    `2024-01-01T00:00:00Z,theirs.example,sale,https://theirs.example/sale,${to(5)},,,50`,
  ].join("\n");
  async function importInto(workspace) {
    const [told, warned] = [[], []];
    const ports = importPorts(world, workspace);
    const onWarning = (_, message) => warned.push(message.split(" ")[0]);
    const onRejected = (_, { message }) => told.push(message);
    return {
      ...(await importLinks(ports, { ...sourceOf(file), ownerOf: () => "test", onRejected, onWarning })),
      told,
      warned,
    };
  }
  expect(await importInto("acme")).toMatchObject({
    created: 3,
    warned: ["old.example", "older.example"],
    told: [
      expect.stringContaining("not a domain of this workspace"),
      expect.stringContaining("if older.example is yours"),
    ],
  });
  expect(await importInto("acme")).toMatchObject({ created: 0, skipped: 3 });
  expect(await importInto("other")).toMatchObject({ created: 1, skipped: 0, rejected: 4 });
  await world.process();
  const { items } = await acme.call(`/v1/counts?subject=link:sale@${ONE}&subject=link:sale@${TWO}&subject=link:sale`);
  expect(items.map(({ counts }) => counts.click.total)).toEqual([10, 20, 30]);
  expect([await goes(ONE, "sale"), await goes(TWO, "Sale"), await goes(undefined, "sale")]).toEqual([1, 2, 3].map(to));
});
