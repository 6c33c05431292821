import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { countsExport } from "../../cli/commands/counts.ts";
import { linksExport } from "../../cli/commands/link-files.ts";
import { stageExport } from "../../cli/files/export.ts";
import { checkInput } from "../../cli/files/input.ts";
import { withParquetAsText } from "../../cli/files/parquet-input.ts";
import { importLinks } from "../../serving/links/transfer/import-links.ts";
import { openApi } from "../support/api.ts";
import { importPorts, sample, sourceOf } from "../support/files.ts";
import { fileOf } from "../support/run-cli.ts";
import { Crash, click, like, openWorld } from "../support/world.ts";

function importInto(world, source, onRejected = () => {}) {
  return importLinks(importPorts(world), { ...source, onRejected, ownerOf: (named) => named ?? "test" });
}

function exported({ installation }, what, format) {
  return installation.engine.session(async (session) =>
    readFileSync((await stageExport({ ...installation, workspace: "default" }, session, what, format)).file),
  );
}

const rowsOf = async (world, what) => JSON.parse(await exported(world, what, "json")).items;
const SHLINK = sample("links/shlink.csv");

test("imported keys redirect and keep their totals, and a key that is taken is reported", async () => {
  const { world, visit, shorten, call } = await openApi();
  await shorten({ alias: "taken" });
  const rejections = [];
  const more =
    '"","","taken","","https://b.example/","","","5"\n"","","spring","","https://example.com/spring","","","9"\n';
  const counts = await importInto(world, sourceOf(SHLINK + more), (line, { message }) =>
    rejections.push([line, message]),
  );
  expect([counts, rejections]).toEqual([
    { created: 3, skipped: 1, rejected: 1 },
    [[5, 'the key "taken" is taken by "https://a.example/"']],
  ]);
  const paths = ["spring", "%E6%98%A5%E5%A4%A9", "guides/getting-started.pdf/", "taken"];
  expect(await Promise.all(paths.map(async (path) => (await visit(path, {}, "HEAD")).location))).toEqual([
    "https://example.com/spring",
    "https://example.com/zh",
    "https://example.com/guide.pdf",
    "https://a.example/",
  ]);
  expect(await call("/v1/links/guides%2Fgetting-started.pdf")).toMatchObject({
    shortUrl: expect.stringMatching(/\/guides\/getting-started\.pdf$/),
    createdAt: "2023-10-21T12:00:00.000Z",
    expiresAt: null,
  });
  await world.process();
  expect([await world.total("link:spring"), await world.total("link:taken")]).toEqual([1234, 0]);
});

test.each([
  ["a bad target", "key,url,New password\nb,nowhere,hunter2"],
  ["a key that is taken", "key,url,newPassword\na,https://a.example/,\na,https://b.example/,hunter2"],
  ["too many cells", "key,url,newPassword\nb,https://a.example/,x,hunter2"],
  ["too few cells", "key,url,title,newPassword\nb,nowhere,hunter2"],
  ["an open quote", 'key,url,newPassword\nb,"https://a.example/,hunter2'],
  ["another program's password", "key,url,password\nb,https://a.example/,hunter2"],
  ["JSON", '{"key":"b","url":"nowhere","new\\u0050assword":"hunter2"}'],
  ["broken JSON", '{"key":"b","url":"https://a.example/","newPassword":hunter2}'],
])("nothing is kept of a rejected row that may hold a password: %s", async (_, content) => {
  const told = [];
  await importInto(await openWorld(), sourceOf(content), (_line, { message }, text) => told.push([message, text]));
  expect(told).toEqual([[expect.not.stringContaining("hunter2"), undefined]]);
});

test.each([
  ["key,url,password,hasPassword\n", "b,nowhere,,false"],
  ["", '{"key":"b","url":"nowhere","password":false}'],
])("a rejected row with no password keeps its text: %s%s", async (header, row) => {
  const texts = [];
  await importInto(await openWorld(), sourceOf(header + row), (_line, _why, text) => texts.push(text));
  expect(texts).toEqual([row]);
});

test("importing again changes nothing: after a crash, from another data folder, or from an export", async () => {
  const world = await openWorld();
  await world.send(...Array(8).fill(click("link:春天")));
  world.crashAt("spool.append", (_pack, { notes }) => String([...notes.values()]).includes("sent"));
  await expect(importInto(world, sourceOf(SHLINK))).rejects.toThrow(Crash);
  const again = async (content) => {
    expect(await importInto(world, sourceOf(content))).toEqual({ created: 0, skipped: 3, rejected: 0 });
    await world.process();
  };
  await again(SHLINK);
  const end = await world.stores.log.ranges("activity");
  await again(SHLINK);
  await again(await exported(world, linksExport(), "csv"));
  await world.wipe("spool");
  await again(SHLINK);
  expect(await world.stores.log.ranges("activity")).toEqual(end);
  expect([await world.total("link:spring"), await world.total("link:春天")]).toEqual([1234, 15]);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
});

test("export, then import, gives the same links in every format, and formulas stay text", async () => {
  const world = await openWorld();
  const titles = ["=1+1", "'=x", "'", "", ' a, "b"\n\nc ', "@é", null];
  const links = titles.map((title, index) => ({
    key: ["-a", "b%20c", "007", "d/e", "f", "g", "h"][index],
    url: "https://a.example/a%20b?k=x%2fy,z",
    title,
    tags: index % 2 ? ["a|b", "+c"] : [],
    createdAt: `2023-0${9 - index}-01T00:00:00.123Z`,
    expiresAt: index % 2 ? "2030-01-01T00:00:00.000Z" : null,
    viewers: [null, [], ["u1"]][index % 3],
    forwardQuery: index === 1,
    owner: `u${index}`,
    clicks: index * 1000,
    domain: null,
    rules: index === 1 ? [{ when: { country: ["DE"], os: [] }, url: "mailto:a@a.example", name: 'a,"b' }] : [],
    split: index === 2 ? [1, 0].map((weight) => ({ url: `https://a.example/${weight}`, weight })) : [],
    startsAt: index === 3 ? "2029-01-01T00:00:00.000Z" : null,
    maxVisits: index === 4 ? 5000 : null,
    fallbackUrl: index === 4 ? "https://b.example/" : null,
    hasPassword: false,
    visitsUsed: index === 4 ? 7 : 0,
  }));
  await importInto(
    world,
    sourceOf(JSON.stringify([...links, { key: "over", url: "https://a.example/", expiresAt: "2020-01-01" }])),
  );
  expect(await rowsOf(world, linksExport())).toEqual(links);
  expect(String(await exported(world, linksExport("u0"), "csv")).split("\n")[1]).toMatch(/^'-a,"https.*",'=1\+1,/);
  for (const format of ["csv", "ndjson", "parquet"]) {
    const copy = await openWorld();
    const input = await checkInput(fileOf(await exported(world, linksExport(), format), "links"));
    await withParquetAsText(copy.installation.engine, input, (source) => importInto(copy, source));
    expect(await rowsOf(copy, linksExport())).toEqual(links);
  }
});

test("an export of counts has each subject once, from history and live, and never reads a lost history as empty", async () => {
  const world = await openWorld();
  await world.send(click("post:1"), click("link:a", { userAgent: "curl/8" }));
  await world.reconcile();
  await world.append(click("post:1"), like("post:0", "u1"));
  expect(String(await exported(world, countsExport(), "csv"))).toBe(
    "subject,metric,total,today,bots,partial\nlink:a,click,0,0,1,false\npost:0,like,1,1,,false\npost:1,click,2,2,0,false\n",
  );
  expect(await rowsOf(world, countsExport("link"))).toMatchObject([{ subject: "link:a" }]);
  await world.wipe("history");
  await expect(rowsOf(world, countsExport())).rejects.toMatchObject({ code: "history-missing" });
});
