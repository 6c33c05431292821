import { SignJWT } from "jose";
import { expect, test } from "vitest";
import { replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { catchUpFeeds } from "../../app/catch-up.ts";
import { claim } from "../../app/commands-log.ts";
import { queryArchive } from "../../batch/sql/query-archive.ts";
import { Directory } from "../../core/access/directory.ts";
import { newCommand } from "../../core/commands/submit-commands.ts";
import { appendActivity } from "../../core/log/append-activity.ts";
import { sharedQueue } from "../../core/queue.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { activity } from "../../schemas/activity.ts";
import { clientOf, openApi } from "../support/api.ts";
import { furnish, openWorkspaces } from "../support/workspaces.ts";
import { click, openWorld, times } from "../support/world.ts";

async function settle(world) {
  await world.process();
  await catchUpFeeds(world.installation);
}

async function openTwins(options) {
  const api = await openWorkspaces(options);
  const [a, b] = [await api.workspace("a"), await api.workspace("b")];
  await furnish(a, "ant", { clicks: 2 });
  await furnish(b, "bee", { clicks: 3 });
  await furnish(api, "dog", { clicks: 5 });
  await settle(api.world);
  return { ...api, a, b, clients: [a, b, api] };
}

async function viewOf({ call }) {
  const { counts, viewer } = await call("/v1/counts/post:42?viewer=u7");
  const listed = async (path, field) => (await call(path)).items.map((item) => item[field]).sort();
  return {
    clicks: counts.click.total,
    liked: viewer.like,
    likers: await listed("/v1/subjects/post:42/likes", "actor"),
    likes: await listed("/v1/users/u7/likes", "subject"),
    followers: await listed("/v1/users/u7/followers", "user"),
    following: await listed("/v1/users/u8/following", "user"),
    feed: await listed("/v1/users/u8/feed", "body"),
    top: await listed("/v1/top", "subject"),
    links: await listed("/v1/links", "key"),
  };
}

const whole = (mark, clicks) => ({
  clicks,
  liked: true,
  likers: [mark, "u7"],
  likes: ["post:42", `post:${mark}`],
  followers: [mark, "u8"],
  following: ["u7"],
  feed: [`by ${mark}`, `secret of ${mark}`],
  top: [`link:${mark}`],
  links: [mark],
});
const ALL = [whole("ant", 2), whole("bee", 3), whole("dog", 5)];
const viewsOf = (clients) => Promise.all(clients.map(viewOf));

test("three workspaces use the same names and never meet: live, reconciled and replayed", async () => {
  const { world, clients } = await openTwins();
  expect(await viewsOf(clients)).toEqual(ALL);
  expect(await world.reconcile()).toMatchObject({ drift: 0 });
  expect(await viewsOf(clients)).toEqual(ALL);
  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 0 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });

  const copy = await openWorld({ partitions: 3 });
  await replayFrom(await copy.foundation(), world.installation.archive);
  const { url } = await openApi({ world: copy });
  await settle(copy);
  expect(await viewsOf(clients.map(({ key }) => clientOf(url, key)))).toEqual(ALL);
});

test("they stay apart while history or live is down", async () => {
  const { world, a, b, clients } = await openTwins();
  const clicks = () =>
    Promise.all(clients.map(async ({ call }) => (await call("/v1/counts/post:42")).counts.click.total));
  await world.reconcile();
  const endLiveOutage = world.cutOff("live.readMany");
  expect(await clicks()).toEqual([2, 3, 5]);
  endLiveOutage();

  await clicks();
  const ends = ["history.get", "history.scan"].map((call) => world.cutOff(call));
  const { token } = await a.post(click("post:42"));
  await a.call(`/v1/counts/post:42?after=${token}`);
  expect(await clicks()).toEqual([3, 3, 5]);
  expect(await b.call("/v1/counts/post:42", undefined, { "tallyhouse-workspace": "a" })).toMatchObject({
    code: "not-your-workspace",
  });
  for (const end of ends) end();
});

test("a retraction and an erasure stay in their workspace, and its SQL can reach no other", async () => {
  const { world, a, b, operator, clients, keyIn } = await openTwins();
  await world.reconcile();
  const [file] = await world.installation.archive.activityPaths(world.installation.partitions);
  for (const admin of [a, await keyIn("default", { scopes: ["admin"] })]) {
    const found = (where) => admin.call("/v1/retractions", { where, dryRun: true });
    const reaching = [
      `(SELECT count(*) FROM read_parquet('${file}')) > 0`,
      "true) UNION (FROM archived",
      "true); SELECT (1",
    ];
    for (const where of [
      ...reaching,
      "repeat(subject, 2000000000) = ''",
      "subject::BLOB::BIT::VARCHAR = ''",
      "subject =",
    ]) {
      expect(await found(where), where).toMatchObject({ code: "invalid-query" });
    }
    expect(await found("referrer = 'bee.example'")).toMatchObject({ events: 0 });
    const plain = `actor ILIKE 'U%' AND type IN ('click') AND NOT bot AND country IS NULL AND starts_with(subject, 'post:')
      AND time BETWEEN DATE '2024-01-01' AND '2024-03-05'::TIMESTAMPTZ + INTERVAL 2 DAY AND "offset" >= -1`;
    expect(await found(plain)).toMatchObject({ subjects: 1 });
  }

  const query = {
    sql: `FROM read_parquet('${file}')`,
    timeZone: "UTC",
    timeoutMs: 60_000,
    onColumns() {},
    onRows() {},
  };
  const run = (isConfined) => queryArchive(world.installation, { ...query, reach: { workspace: "a", isConfined } });
  await run(false);
  await expect(run(true)).rejects.toMatchObject({ code: "invalid-query" });

  const retracted = await a.call("/v1/retractions", { where: "subject = 'post:42' AND type = 'click'" });
  expect(retracted.changes).toEqual([{ subject: "post:42", metric: "click", before: 2, after: 0 }]);
  expect(await b.send("DELETE", `/v1/retractions/${retracted.id}`)).toMatchObject({ status: 404 });
  expect(await b.call("/v1/erasures", { actor: "u7", trimLog: true })).toMatchObject({ code: "operator-only" });
  expect(await b.call("/v1/erasures", { actor: "u7" })).toMatchObject({
    removed: { words: 2, posts: 2, anonymised: 3, aboutThem: 2 },
  });
  await settle(world);
  const erased = { ...ALL[1], liked: false, likers: ["bee"], likes: [], followers: [], following: [], feed: [] };
  expect(await viewsOf(clients)).toEqual([{ ...ALL[0], clicks: 0 }, erased, ALL[2]]);

  await operator.call("/v1/erasures", { actor: "u7" });
  await operator.send("DELETE", `/v1/retractions/${retracted.id}`, undefined, { "tallyhouse-workspace": "a" });
  await settle(world);
  expect(await viewOf(a)).toEqual(ALL[0]);
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("a small workspace's top list is whole beside a large one", async () => {
  const { world, workspace } = await openWorkspaces();
  const [small, large] = [await workspace("small"), await workspace("large")];
  await large.post(times(2400, (at) => click(`link:${at >> 1}`)));
  await small.post(click("link:mine"));
  for (const step of [() => world.process(), () => world.reconcile()]) {
    await step();
    expect(await small.call("/v1/top")).toMatchObject({ items: [{ subject: "link:mine", count: 1 }], partial: false });
  }
});

test("metrics and idempotency keys are each workspace's own", async () => {
  const { world, workspace, operator } = await openWorkspaces();
  const [a, b] = [await workspace("a"), await workspace("b")];
  await claim(world.installation, "metric", storedName("a", "save"), { kind: "tally" });
  await claim(world.installation, "metric", storedName("b", "save"), { kind: "toggle" });
  const save = { type: "save", subject: "post:1" };
  expect([await a.post(save), await b.post(save), await operator.post(save)]).toMatchObject([
    { accepted: 1 },
    { rejected: [{ code: "missing-field" }] },
    { rejected: [{ code: "unknown-type" }] },
  ]);
  const links = [];
  for (const name of ["a", "b"])
    links.push(await operator.shorten({}, { "idempotency-key": "k", "tallyhouse-workspace": name }));
  expect(links[0].key).not.toBe(links[1].key);
});

test("an administrator manages the workspace's keys, and only the operator more", async () => {
  const { workspace, operator, keyIn, url } = await openWorkspaces();
  const a = await workspace("a");
  const second = await a.call("/v1/keys", { name: "second", scopes: ["admin"] });
  expect(second).toMatchObject({
    workspace: "a",
    operator: false,
    notice: expect.stringContaining("give each a workspace"),
  });
  expect((await a.call("/v1/keys", { name: "again", user: "second" })).notice).toBeUndefined();
  expect((await a.call("/v1/keys")).items.map(({ name }) => name)).toEqual(["test", "second", "again"]);

  const ofDefault = await keyIn("default", { scopes: ["admin"] });
  const made = clientOf(url, (await ofDefault.call("/v1/keys", { name: "next", scopes: ["admin"] })).key);
  const [own] = (await operator.call("/v1/keys")).items.filter((key) => key.operator);
  expect(await ofDefault.send("DELETE", `/v1/keys/${own.id}`)).toMatchObject({ status: 404 });
  for (const client of [a, ofDefault, made]) {
    for (const path of ["pipeline", "runs", "dead-letters", "workspaces"]) {
      expect(await client.call(`/v1/${path}`)).toMatchObject({ code: "operator-only" });
    }
  }
  expect(await operator.call("/v1/keys", { name: "other", scopes: ["admin"] })).toMatchObject({ operator: true });
  expect(await operator.call("/v1/keys", undefined, { "tallyhouse-workspace": "nobody" })).toMatchObject({
    code: "no-such-workspace",
  });
});

test("a workspace's name is claimed once, and a retry gets its first answer", async () => {
  const { operator } = await openWorkspaces();
  const create = (name, key) => operator.call("/v1/workspaces", { name }, { "idempotency-key": key });
  const rivals = await Promise.all(["1", "2"].map((key) => create("acme", key)));
  expect(rivals.map(({ status }) => status).sort()).toEqual([201, 409]);
  expect(await Promise.all(["1", "2"].map((key) => create("acme", key)))).toEqual(rivals);
  expect([await create("default", "3"), await create("A b", "4"), await create("acme.2", "5")]).toMatchObject([
    { status: 409 },
    { status: 400 },
    { status: 400 },
  ]);
});

test("a workspace's limits hold for all of its keys together, and for no other", async () => {
  const { workspace, keyIn, operator } = await openWorkspaces();
  const [a, b] = [await workspace("a", { linksPerDay: 2 }), await workspace("b")];
  const second = await keyIn("a", { linksPerDay: 100 });
  const made = [
    await a.shorten(),
    await second.shorten(),
    await second.shorten(),
    await a.shorten(),
    await b.shorten(),
  ];
  expect(made.map(({ status }) => status)).toEqual([201, 201, 429, 429, 201]);
  expect(made[2].detail).toContain("This workspace");

  await operator.send("PATCH", "/v1/workspaces/a", { requestsPerMinute: 5 });
  const reads = [await a.call("/v1/links"), await second.call("/v1/links"), await b.call("/v1/links")];
  expect(reads.map(({ status }) => status)).toEqual([200, 429, 200]);
  expect(await operator.call("/v1/workspace", undefined, { "tallyhouse-workspace": "a" })).toMatchObject({
    linksPerDay: 2,
  });
});

test("a workspace's requests about corrections are limited by the hour", async () => {
  const { workspace } = await openWorkspaces();
  const [a, b] = [await workspace("a"), await workspace("b")];
  for (let spent = 0; spent < 120; spent++) expect(await a.call("/v1/erasures", {})).toMatchObject({ status: 400 });
  expect([await a.call("/v1/retractions"), await b.call("/v1/retractions")]).toMatchObject([
    { status: 429 },
    { status: 200 },
  ]);
});

test("a holder's long line delays another by one turn, and is refused alone", async () => {
  const queue = sharedQueue({ running: 1, waiting: 3 }, "full");
  const order = [];
  const run = (holder) => queue(holder, async () => order.push(holder)).catch(({ code }) => code);
  const outcomes = await Promise.all([...times(6, () => run("greedy")), run("modest")]);
  expect(outcomes).toContain("overloaded");
  expect(order.slice(0, 2)).toEqual(["greedy", "modest"]);
});

test("a private link opens only to a token of its own workspace's secret", async () => {
  const secret = "s".repeat(32);
  const { workspace, keyIn, operator, world } = await openWorkspaces({ settings: { VIEWER_SECRET: secret } });
  const [a, b] = [await workspace("a"), await workspace("b")];
  await a.shorten({ alias: "private", viewers: ["u7"] });
  const secretOf = async ({ call }) => (await call("/v1/workspace")).viewerSecret;
  async function statusWith(text) {
    const token = new SignJWT({ sub: "u7" })
      .setProtectedHeader({ alg: "HS256" })
      .setExpirationTime(world.clock.time / 1000 + 60);
    return (await a.visit(`private?th_token=${await token.sign(Buffer.from(text))}`)).status;
  }
  expect(await Promise.all([await secretOf(a), await secretOf(b), secret].map(statusWith))).toEqual([302, 401, 401]);
  expect([await secretOf(await keyIn("a")), await secretOf(operator)]).toEqual([undefined, undefined]);
});

test("an alias that another workspace reuses leaves the first one's counts alone", async () => {
  const { world, workspace } = await openWorkspaces({ settings: { ALIAS_REUSE_DAYS: "1" } });
  const [a, b] = [await workspace("a"), await workspace("b")];
  await a.shorten({ alias: "sale" });
  await a.visit("sale");
  await b.post(click("link:sale"));
  expect(await b.shorten({ alias: "sale" })).toMatchObject({ code: "alias-taken" });
  await a.send("DELETE", "/v1/links/sale");
  world.setTime("2024-03-07T12:00:00Z");
  expect(await b.shorten({ alias: "sale" })).toMatchObject({ status: 201 });
  await Promise.all(times(2, () => b.visit("sale")));
  await world.process();
  const totals = [a, b].map(async ({ call }) => (await call("/v1/counts/link:sale")).counts.click.total);
  expect(await Promise.all(totals)).toEqual([1, 2]);
  expect(await a.call("/v1/links/sale")).toMatchObject({ status: 404 });
});

test("a record names its workspace by a prefix, and a broken one is a dead letter", async () => {
  const { world, workspace, operator } = await openWorkspaces();
  const a = await workspace("a");
  const longest = `post:${"x".repeat(251)}`;
  const subjects = [
    `\x1fa\x1f${longest}`,
    "\x1fdefault\x1fpost:1",
    "\x1fapost:1",
    "\x1fA\x1fpost:1",
    "\x1fa\x1f\x1fb\x1fpost:1",
  ];
  await appendActivity(
    world.installation,
    subjects.map((subject) => activity({ kind: "tally", metric: "click", subject, time: world.clock.time })),
  );
  await world.process();
  expect((await a.call(`/v1/counts/${longest}`)).counts.click.total).toBe(1);
  expect((await operator.call("/v1/dead-letters")).items).toHaveLength(4);
});

test("an edge reads only what has changed of the catalog, and all of it if it has missed too much", async () => {
  const world = await openWorld();
  const directory = new Directory(world.stores.history);
  const create = (names) =>
    world.installation.submit(
      names.map((key) =>
        newCommand({
          time: 1,
          action: "create",
          entity: "workspace",
          key,
          body: { requestsPerMinute: null, linksPerDay: null },
        }),
      ),
    );
  await directory.refresh();
  const scans = world.watch("history.scan");
  await create(["one"]);
  await directory.refresh();
  expect([directory.workspaces.length, scans.length]).toEqual([2, 0]);
  await create(times(101, (at) => `w${at}`));
  await directory.refresh();
  expect(directory.workspaces).toHaveLength(103);
});
