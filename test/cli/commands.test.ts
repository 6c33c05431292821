import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newEnvironment, tempDir } from "../support/environment.ts";
import { cli, EVENTUALLY, fileOf, runCli, serve, totals } from "../support/run-cli.ts";
import { click, like, unlike } from "../support/world.ts";

const POST = "post:1";

test.each([
  [["count"], "missing required argument"],
  [["count", "no-kind"], "must be kind:id"],
  [["ingest", "no-such-file"], "Cannot read no-such-file"],
  [["serve", "--role", "cook"], "It must be some of api, analytics, processor, archiver, batch"],
  [["replay", "--from", "no-such-folder"], "is not an archive"],
  [["metrics", "declare", "unlike", "--kind", "tally"], 'The event type "unlike" is taken'],
])("%j is wrong usage", async (args, message) => {
  expect(await runCli(newEnvironment(), args)).toEqual({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("a declared toggle counts actors, and cannot be declared again as a tally", async () => {
  const env = newEnvironment();
  for (const _ of [1, 2])
    expect(await cli(env, "metrics", "declare", "save", "--kind", "toggle")).toMatchObject({ status: 0 });
  expect(await cli(env, "metrics", "declare", "save", "--kind", "tally")).toMatchObject({ status: 2 });
  const words = ["save a", "save a", "save b", "unsave b"].map((text) => text.split(" "));
  await cli(env, "ingest", fileOf(words.map(([type, actor]) => ({ type, subject: POST, actor }))));
  expect(await totals(env, "save", POST)).toEqual([1]);
});

test("the time zone is fixed at creation, and comes along in a replay", async () => {
  const env = newEnvironment();
  await cli(
    { ...env, TALLYHOUSE_TIME_ZONE: "Asia/Tokyo" },
    "ingest",
    fileOf([click(POST, { time: "2024-03-05 09:00" })]),
  );
  expect(await cli({ ...env, TALLYHOUSE_TIME_ZONE: "UTC" }, "count", POST)).toMatchObject({ status: 2 });
  await cli(env, "reconcile");
  const copy = newEnvironment();
  expect(await cli(copy, "replay", "--from", join(env.TALLYHOUSE_DATA_DIR, "archive"))).toMatchObject({
    status: 0,
    events: 1,
  });
  expect(await cli(copy, "sql", "SELECT time, hour(time) AS hour FROM events")).toEqual([
    { time: "2024-03-05T00:00:00.000Z", hour: 9 },
  ]);
});

test("sql's counted view has a row for each unit of a total", async () => {
  const env = newEnvironment();
  const query = "SELECT type, count(*) AS n FROM VIEW GROUP BY type ORDER BY type";
  expect(await cli(env, "sql", query.replace("VIEW", "counted"))).toEqual([]);
  const clicks = [click(POST, { id: 1 }), click(POST, { id: 1 }), click(POST, { userAgent: "curl/8" })];
  await cli(env, "ingest", fileOf([...clicks, like(POST, "a"), like(POST, "a"), like(POST, "b"), unlike(POST, "b")]));
  const rows = async (view) =>
    (await cli(env, "sql", query.replace("VIEW", view))).map(({ type, n }) => `${type} ${n}`);
  expect(await rows("events")).toEqual(["click 3", "like 3", "unlike 1"]);
  expect(await rows("counted")).toEqual(["click 1", "like 1"]);
});

test("sql reads the archive and nothing else, and stops at its time limit", async () => {
  const env = newEnvironment();
  const [secret, copy] = [fileOf("secret"), join(tempDir(), "copy.csv")];
  const refusals = {
    [`SELECT * FROM read_text('${secret}')`]: "Permission Error",
    [`COPY (SELECT 1) TO '${copy}'`]: /Permission Error|single SELECT/,
    "SELECT 1; DROP VIEW events": "single SELECT",
    "SELECT nothing FROM events": "nothing",
    "SELECT CASE WHEN i < 5000000 THEN i ELSE error('late') END AS n FROM range(5000001) t(i) WHERE i < 5000 OR i % 1000 = 0":
      "late",
    "SELECT count(*) FROM range(1000000000000) t(i) WHERE i % 7 = 9": "more than 1 s",
  };
  for (const [query, message] of Object.entries(refusals)) {
    const error = { code: "invalid-query", message: expect.stringMatching(message) };
    expect(await cli(env, "sql", query, "--timeout", message.toString().includes("1 s") ? "1" : "60")).toEqual({
      status: 2,
      error,
    });
  }
  expect(existsSync(copy)).toBe(false);
});

test("a data folder with quotes and glob characters in its name works, and is rebuilt from its archive alone", async () => {
  const dataDir = join(tempDir(), "it's [a] *data* day=1");
  const env = newEnvironment({ TALLYHOUSE_DATA_DIR: dataDir });
  await cli(env, "ingest", fileOf([click(POST), like(POST, "a")]));
  await cli(env, "reconcile");
  for (const store of ["log", "live", "history", "spool"]) rmSync(join(dataDir, store), { recursive: true });
  expect(await cli(env, "count", POST)).toMatchObject({
    status: 3,
    error: { message: expect.stringContaining("tallyhouse replay") },
  });
  expect(await cli(env, "replay")).toMatchObject({ status: 0, events: 2 });
  expect(await cli(env, "sql", "SELECT count(*) AS n FROM counted")).toEqual([{ n: 2 }]);
  expect(await totals(env, "like", POST)).toEqual([1]);
});

test("the first start prints a key that works, commands work beside the server, and SIGTERM ends it cleanly", async () => {
  const env = newEnvironment({ TALLYHOUSE_RECONCILE_CRON: "*/2 * * * * *", TALLYHOUSE_PARTITIONS: "2" });
  const server = await serve(env);
  expect(await server.call("/v1/events", click(POST))).toMatchObject({ status: 202, accepted: 1 });
  await cli(env, "ingest", fileOf([click(POST)]));
  expect(await server.total(POST)).toBe(2);
  await expect.poll(() => server.output.stderr, EVENTUALLY).toMatch(/"drift":0.*"reconciled"/);
  expect(await cli(env, "verify")).toMatchObject({ status: 0, events: 2, differences: 0 });
  expect(await server.kill("SIGTERM")).toMatchObject({ status: 0 });
  expect((await serve(env)).key).toBeUndefined();
});

test("every event that a killed server had acknowledged is counted once by the next process", async () => {
  const env = newEnvironment();
  const server = await serve(env);
  const acknowledged = [];
  const client = async (name) => {
    for (let index = 0; ; index++) {
      await server.call("/v1/events", click(POST, { actor: `${name}${index}` }));
      if (acknowledged.push(`${name}${index}`) === 500) server.kill();
    }
  };
  await Promise.allSettled([..."abcdefgh"].map(client));
  const counted = (await cli(env, "sql", "SELECT actor FROM counted")).map(({ actor }) => actor);
  expect(counted).toEqual(expect.arrayContaining(acknowledged));
  expect(await totals(env, "click", POST)).toEqual([new Set(counted).size]);
});

test("analytics takes a table's amounts and properties, and gives text, JSON and CSV", async () => {
  const env = newEnvironment({ TALLYHOUSE_PARTITIONS: "2" });
  await cli(env, "metrics", "declare", "spend", "--kind", "sum");
  const table = [
    "type,subject,Amount,country,p.plan,UTM Campaign,properties",
    "spend,shop:1,1200.0,DE,pro,=sale,",
    'spend,shop:2,-200,FR,pro,,"{""size"":42}"',
    "spend,shop:2,7,FR,,,not json",
    'spend,shop:2,"1,200",FR,,,',
  ];
  expect(await cli(env, "ingest", fileOf(table.join("\n")))).toMatchObject({ accepted: 3, rejected: 1 });
  const asked = ["analytics", "--metric", "spend"];
  expect(
    await cli(env, ...asked, "--p.plan", "pro", "--p.size=42", "--p.size=", "--group-by", "country"),
  ).toMatchObject({
    status: 0,
    total: 1000,
    items: [
      { country: "DE", count: 1200 },
      { country: "FR", count: -200 },
    ],
  });
  await cli(env, "reconcile");
  const other = newEnvironment({ TALLYHOUSE_PARTITIONS: "1" });
  await cli(other, "replay", "--from", `${env.TALLYHOUSE_DATA_DIR}/archive`);
  for (const each of [env, other]) {
    const { stdout } = await runCli(each, [...asked, "--group-by", "p.utm_campaign", "--format", "csv"]);
    expect(stdout).toBe("p.utm_campaign,count\n'=sale,1200\n,-193\n");
  }
  expect((await runCli(env, [...asked, "--country", "DE"])).stdout).toBe("total: 1200\n");
  for (const wrong of [["--colour", "red"], ["--p.plan"], ["--group-by", "actor"]]) {
    expect(await cli(env, ...asked, ...wrong)).toMatchObject({ status: 2 });
  }
});
