import { expect, test } from "vitest";
import { replayFrom } from "../../app/batch/batch-runs.ts";
import { sweepLinks } from "../../batch/links/sweep-links.ts";
import { Outage } from "../../core/errors.ts";
import { DAY_MS } from "../../core/limits.ts";
import { linkKey } from "../../schemas/history-keys.ts";
import { clientOf, openApi, TARGET } from "../support/api.ts";
import { click, openWorld, times } from "../support/world.ts";

const ONCE = { "idempotency-key": "k" };
const settings = { PUBLIC_URL: "https://s.example", ALIAS_REUSE_DAYS: "1" };
const REUSED = { status: 422, code: "idempotency-key-reused" };

/** Two edges of one installation, for one API key. */
async function twoEdges(key = {}) {
  const api = await openApi({ settings });
  const one = await api.as({ name: "app", ...key });
  const other = clientOf((await openApi({ world: api.world, settings, roles: ["api"] })).url, one.key);
  return { ...api, one, other };
}

function cutOffRedis(world) {
  for (const method of ["add", "setShare", "offer", "advance"]) world.cutOff(`shared.${method}`);
}

test("other events under a used key are counted, and the same ones are not, however they are written", async () => {
  const { world, one, other } = await twoEdges();
  cutOffRedis(world);
  await one.post(click("post:1", { country: "BR" }), ONCE);
  await other.post('[ {"country": "BR", "subject": "post:1", "type": "click"} ]', ONCE);
  await other.post(click("post:1", { country: "PT" }), ONCE);
  await one.post([click("post:1", { country: "BR" }), click("post:1")], ONCE);
  await world.process();
  expect(await world.total("post:1")).toBe(4);
  expect(await world.reconcile({ full: true })).toMatchObject({ drift: 0 });
});

test("a word with another time under a used key takes effect", async () => {
  const { one, other } = await twoEdges();
  const path = "/v1/subjects/post:1/likes/a";
  await one.send("PUT", `${path}?time=2024-03-05T09:00:00Z`, undefined, ONCE);
  await one.send("DELETE", `${path}?time=2024-03-05T10:00:00Z`);
  const { token } = await other.send("PUT", `${path}?time=2024-03-05T11:00:00Z`, undefined, ONCE);
  expect(await one.call(`${path}?after=${token}`)).toMatchObject({ liked: true });
});

test("another post or edit under a used key takes effect, and a retry of either does not", async () => {
  const { world, one, other } = await twoEdges();
  cutOffRedis(world);
  const create = (edge, body) => edge.call("/v1/posts", { author: "a", body }, ONCE);
  const { id } = await create(one, "first");
  const tokens = [];
  for (const body of ["second", "first"]) {
    world.clock.time += 1000;
    tokens.push((await create(other, body)).token);
  }
  for (const body of ["edited", "edited again", "edited"]) {
    world.clock.time += 1000;
    tokens.push((await one.send("PATCH", `/v1/posts/${id}`, { body }, ONCE)).token);
  }
  let items;
  for (const token of tokens) ({ items } = await one.call(`/v1/users/a/posts?after=${token}`));
  expect(items.map(({ body }) => body)).toEqual(["second", "edited again"]);
});

test("a retried post gets its first time, and another post of its id is refused", async () => {
  const { world, one, other } = await twoEdges();
  const post = { id: "1", author: "a", body: "first" };
  const { time } = await one.call("/v1/posts", post, ONCE);
  world.clock.time += 1000;
  expect(await other.call("/v1/posts", post, ONCE)).toMatchObject({ status: 202, id: "1", time });
  expect(await other.call("/v1/posts", { ...post, body: "second" }, ONCE)).toMatchObject(REUSED);
});

test("other links under a used key are refused on every edge, without Redis, and after a replay", async () => {
  const { world, one, other } = await twoEdges();
  cutOffRedis(world);
  const [a, b] = ["a", "b"].map((alias) => ({ url: TARGET, alias }));
  const first = await one.call("/v1/links", [a], ONCE);
  await world.reconcile();
  const copy = await openWorld();
  await replayFrom(await copy.foundation(), world.installation.archive);

  for (const { call } of [other, clientOf((await openApi({ world: copy, settings })).url, one.key)]) {
    for (const body of [[b], [a, b], [{ url: TARGET }], b]) {
      expect(await call("/v1/links", body, ONCE)).toMatchObject(REUSED);
    }
    expect(await call("/v1/links", [a], ONCE)).toEqual(first);
    expect((await call("/v1/links")).items).toMatchObject([{ key: "a" }]);
  }
});

test("of different links that race under one key, one is made and paid for", async () => {
  const { one, other } = await twoEdges({ linksPerDay: 10 });
  const raced = await Promise.all(times(10, (n) => (n % 2 ? one : other).shorten({ alias: `a${n}` }, ONCE)));
  expect(raced.map(({ status }) => status).sort()).toEqual([201, ...Array(9).fill(422)]);
  expect((await one.call("/v1/links")).items).toHaveLength(1);
  expect(await one.call("/v1/links", Array(9).fill({ url: TARGET }))).toMatchObject({ status: 201 });
});

test("retries that come together spend the quota once, even the last of it", async () => {
  const { one, other } = await twoEdges({ linksPerDay: 2 });
  for (const key of ["first", "last"]) {
    const retries = await Promise.all(times(10, (n) => (n % 2 ? one : other).shorten({}, { "idempotency-key": key })));
    expect(retries).toEqual(Array(10).fill({ ...retries[0], status: 201 }));
  }
  expect(await one.shorten()).toMatchObject({ status: 429 });
});

test("a link that is made after its request has failed is paid for, once", async () => {
  const { world, one } = await twoEdges({ linksPerDay: 2 });
  const outage = new Outage("store-unavailable", "cut off");
  const isReadOfLinks = (keys) => keys.includes(linkKey("a")) && keys.some((key) => key.startsWith("xrequest"));
  world.onNext("log.append", (append) => {
    world.onNext("history.get", () => Promise.reject(outage), isReadOfLinks);
    return append();
  });
  expect(await one.shorten({ alias: "a" }, ONCE)).toMatchObject({ status: 503 });
  const answers = [await one.shorten({ alias: "a" }, ONCE), await one.shorten(), await one.shorten()];
  expect(answers.map(({ status }) => status)).toEqual([201, 201, 429]);
});

test("a retry gets its first answer after the link's expiry, its removal and the reuse of its alias", async () => {
  const { world, one, other, shorten, send, visit } = await twoEdges();
  const link = { alias: "x", expiresAt: "2024-03-06T00:00:00Z" };
  const first = await one.shorten(link, ONCE);
  for (const step of [
    () => world.setTime("2024-03-08T00:00:00Z"),
    async () => expect(await sweepLinks(world.installation)).toBe(1),
    async () => expect(await shorten({ alias: "x" })).toMatchObject({ status: 201 }),
    () => send("DELETE", "/v1/links/x").then(() => (world.clock.time += 2 * DAY_MS)),
  ]) {
    await step();
    expect(await other.shorten(link, ONCE)).toEqual(first);
  }
  expect(await visit("x")).toMatchObject({ status: 410 });
});

test("a retried edit is answered after the expiry that it set", async () => {
  const { world, shorten, send } = await openApi();
  await shorten({ alias: "x" });
  const edit = () => send("PATCH", "/v1/links/x", { expiresAt: "2024-03-06T00:00:00Z" }, ONCE);
  const first = await edit();
  world.setTime("2024-03-07T00:00:00Z");
  expect(await edit()).toEqual({ ...first, status: 200 });
});
