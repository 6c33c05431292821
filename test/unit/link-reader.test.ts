import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { isPassword } from "../../core/links/passwords.ts";
import { countIn } from "../../producers/files/cells.ts";
import { LinkReader } from "../../serving/links/transfer/link-reader.ts";
import { LINK_PORTS, NOW, readingsOf, sample, sourceOf } from "../support/files.ts";

async function read(content, size) {
  const newReader = () => new LinkReader(LINK_PORTS);
  return (await readingsOf(newReader, sourceOf(content, size))).readings;
}

const spring = (settings, more) => ({
  keys: ["spring"],
  clicks: 1234,
  createdAt: Date.parse("2023-08-15T19:03:56Z"),
  settings: { url: "https://example.com/spring", expiresAt: null, ...settings },
  warnings: [],
  ...more,
});
const tags = ["mail", "print"];
const SAMPLES = {
  "bitly.csv": [
    spring({ title: "Spring" }, { keys: ["3xK9qAb", "spring"], createdAt: Date.parse("2022-03-04") }),
    { clicks: 7 },
  ],
  "dub.csv": [spring(), { keys: ["a-key-of-more-than-sixteen"] }],
  "kutt.json": [spring({ title: "Spring" }), { settings: { expiresAt: Date.parse("2040-01-01") } }],
  "shlink.csv": [
    spring({ title: "Spring, on sale", tags }),
    { keys: ["春天"] },
    { keys: ["guides/getting-started.pdf"] },
  ],
  "shlink-api.json": [spring({ expiresAt: Date.parse("2040-01-01") })],
  "sink.json": [spring({ forwardQuery: true }, { clicks: 0 }), { settings: { expiresAt: Date.parse("2024-01-01") } }],
  "yourls-table.csv": [spring({ title: "Spring & summer" }), { settings: { title: null } }],
  "tallyhouse.csv": [spring({ title: "=Spring", tags, forwardQuery: true }, { owner: "shop" }), { keys: ["offer"] }],
  "yourls.csv": [spring({}, { createdAt: NOW }), { keys: ["1a"], settings: { url: "https://example.com/?a=1&b=%2F" } }],
};

test.each(readdirSync("docs/samples/links"))("the export %s is read whole", async (name) => {
  const text = sample(`links/${name}`).toString();
  const oneLine = name.endsWith(".json") ? JSON.stringify(JSON.parse(text)) : text;
  for (const saved of [text, oneLine, Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")]) {
    for (const size of [5, 65_536]) expect(await read(saved, size)).toMatchObject(SAMPLES[name]);
  }
});

test("older Shlink files, and Kutt's pages one after another, are read too", async () => {
  expect(await read("shortUrl,longUrl\nhttps://s.example/%C3%A9,https://a.example/")).toMatchObject([{ keys: ["é"] }]);
  const page = (address) => JSON.stringify({ data: [{ address, target: "https://a.example/" }], total: { all: [2] } });
  expect(await read(`${page("a")}\n${page("b")}\n`)).toMatchObject([{ keys: ["a"] }, { keys: ["b"] }]);
});

test.each([
  [{ key: "Admin" }, "reserved"],
  [{ key: "v1/links" }, "reserved"],
  [{ key: "a/../b" }, "only dots"],
  [{ key: "k".repeat(252) }, "longer than"],
  [{ key: null }, "required"],
  [{ url: "javascript:1" }, "http or https"],
  [{ url: "https://blocked.example/" }, "not allowed"],
  [{ password: true }, "open to everybody"],
  [{ settings: { passwordHash: "x" } }, "open to everybody"],
  [{ meta: { maxVisits: "a few" } }, "no limit"],
  [{ maxVisits: 5, clicks: "#REF!" }, "cannot be read"],
  [{ maxVisits: 5, aliases: "b" }, "each of its keys"],
  [{ validSince: "in spring" }, "may be shut"],
  [{ rules: "[{" }, "rules must be a list"],
  [{ split: [{ url: "javascript:1", weight: 1 }] }, "split[0].url must be"],
  [{ banned: true, newPassword: "x" }, "open to everybody"],
  [{ expiration: "last spring" }, "may be shut"],
  [{ status: "quarantined" }, "may mean that the link has ended"],
  [{ status: 0 }, "may mean that the link has ended"],
  [{ status: false }, "may mean that the link has ended"],
  [{ visibility: "private" }, "may mean that the link has ended"],
  [{ secret_key: "a3f9" }, "open to everybody"],
  [{ settings: { access: { password: "never" } } }, "open to everybody"],
  [{ maxVisits: 0 }, "no limit"],
  [{ expires_in: "86400" }, "may be shut"],
  [{ ttl: 3600 }, "may be shut"],
  [{ viewers: 7 }, "viewers must be a list"],
  [{ createdAt: "03/04/2023" }, "--date-order"],
])("a link with %j is rejected", async (fields, reason) => {
  const [reading] = await read(JSON.stringify({ key: "a", url: "https://a.example/", ...fields }));
  expect(reading).toMatchObject({ kind: "rejected", message: expect.stringContaining(reason) });
});

test("a link keeps its start and its limit, of which its clicks are used, and gets a password only from newPassword", async () => {
  const meta = { validSince: "2030-01-01T00:00:00+00:00", validUntil: null, maxVisits: 50 };
  const rows = [
    { shortCode: "a", longUrl: "https://a.example/", visitsSummary: { total: 40, nonBots: 33 }, meta },
    { slug: "b", url: "https://a.example/", password: "masked", newPassword: "open sesame" },
  ];
  const [limited, locked] = await read(rows.map((row) => JSON.stringify(row)).join("\n"));
  expect(limited).toMatchObject({
    visits: 33,
    settings: { maxVisits: 50, startsAt: Date.parse("2030-01-01T00:00:00Z") },
  });
  expect(await isPassword("open sesame", locked.settings.password)).toBe(true);
});

test("an unusable optional field is left out with a warning, and a file with no header is refused once", async () => {
  const [link] = await read(`key,url,clicks,created,title\na,https://a.example/,#REF!,soon,${"t".repeat(1001)}`);
  expect(link).toMatchObject({ clicks: undefined, createdAt: NOW, settings: { title: null }, warnings: { length: 3 } });
  expect(await read("a,b\n1,2\n")).toMatchObject([{ line: 1, message: expect.stringContaining("no header") }]);
});

test("a count is read as any country writes it", () => {
  const spellings = [
    "1234",
    " 1,234",
    "1.234",
    "1\u00a0234",
    "1’234",
    "1.234,00",
    "1234.0",
    "1.234E+03",
    "１２３４",
    1234,
  ];
  expect(spellings.map(countIn)).toEqual(spellings.map(() => 1234));
  expect(["12,34,567", "1.234.000", "1.5", "-1", "n/a", "", 1.234].map(countIn)).toEqual([
    1_234_567,
    1_234_000,
    ...Array(5),
  ]);
});

test("a link that has ended is not revived, whichever column says so", async () => {
  const rows = [
    { status: "Disabled" },
    { deleted_at: "2024-01-01" },
    { is_active: false },
    { Expired: "t" },
    { link_status: "disabled" },
    { is_public: false },
  ];
  const lines = rows.map((row) => JSON.stringify({ key: "a", url: "https://a.example/", ...row }));
  expect((await read(lines.join("\n"))).map(({ kind }) => kind)).toEqual(Array(6).fill("not-a-link"));
  const twice = "key,url,Valid until,Expiry date,disabled\na,https://a.example/,2040-01-01,2020-01-01,no";
  expect(await read(twice)).toMatchObject([{ settings: { expiresAt: Date.parse("2020-01-01") } }]);
});

test.each([
  ["Bitlink,Custom Bitlink,Long URL\ns.example/3xK,s.example/spring,https://a.example/", ["3xK", "spring"]],
  ["key,alias,Short URL,url\na,b,https://s.example/c,https://a.example/", ["a", "b", "c"]],
  [
    '{"link":"bit.ly/a","custom_bitlinks":["https://s.example/b","s.example/c"],"long_url":"https://a.example/"}',
    ["a", "b", "c"],
  ],
  ["key,Short URL,source,url\na,https://s.example/go/a,mail,https://a.example/", ["a"]],
])("every key of %j is kept", async (content, keys) => {
  expect(await read(content)).toMatchObject([{ keys }]);
});

test("every column that is ignored is named, once", async () => {
  const newReader = () => new LinkReader(LINK_PORTS);
  const table = await readingsOf(newReader, sourceOf("key,url,title,description,ip\na,https://a.example/,,,"));
  expect([table.reader.newlyIgnored(), table.reader.newlyIgnored()]).toEqual([
    'these columns are ignored: "description", "ip"',
    undefined,
  ]);
  const { reader } = await readingsOf(newReader, sourceOf(sample("links/shlink-api.json")));
  expect(reader.newlyIgnored()).toContain('"visitsSummary.total", "visitsSummary.bots"');
});

test("an expiry is found under any likely name, and what is not set shuts nothing", async () => {
  for (const name of ["expire", "expirationTimestamp", "expiry (UTC)"]) {
    const table = `keyword,url,title,${name},banned,expiredUrl\na,https://a.example/,?a&copy=2,2024-01-01,f,https://b.example/`;
    expect(await read(table)).toMatchObject([
      { settings: { expiresAt: Date.parse("2024-01-01"), title: "?a&copy=2" } },
    ]);
  }
});
