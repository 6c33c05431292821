import { expect, test } from "vitest";
import { eachItem, eachPage, Tallyhouse } from "../../producers/client/client.ts";
import { BROWSER, openApi, TARGET } from "../support/api.ts";
import { clientFor, proxySays, refused, replyLost, runExample, runNode, silence } from "../support/client.ts";
import { openReceiver } from "../support/receiver.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { click, like, openWorld, times } from "../support/world.ts";

const POST = "post:1";
const NOON = "2024-03-05T12:00:00.000Z";
const EXACT = { partial: false, reasons: [] };

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

test("counts are read one by one, by the hundred, over time, by value and by rank", async () => {
  const { client } = clientFor(await openApi());
  const time = "2024-03-05T10:30:00Z";
  const clicks = ["BR", "BR", "PT"].map((country) => click(POST, { country, time }));
  const { token: after } = await client.send([...clicks, like(POST, "u7", time), click("post:201", { time })]);

  expect(await client.counts.get(POST, { viewer: "u7", after })).toMatchObject({
    counts: { click: { total: 3, today: 3, history: 0, bots: 0 }, like: { total: 1 } },
    viewer: { like: true, repost: false },
    ...EXACT,
  });
  const subjects = times(202, (index) => `post:${index}`);
  expect(
    (await client.counts.getMany(subjects, { after })).map((each) => [each.subject, each.counts.click.total]),
  ).toEqual(subjects.map((subject) => [subject, { [POST]: 3, "post:201": 1 }[subject] ?? 0]));
  expect(await client.counts.getMany([])).toEqual([]);
  const range = { from: new Date("2024-03-05T09:00:00Z"), to: "2024-03-05T12:00:00+01:00" };
  expect((await client.counts.series(POST, { interval: "hour", tz: "Europe/Paris", ...range })).items).toEqual([
    { start: "2024-03-05T10:00:00+01:00", count: 0 },
    { start: "2024-03-05T11:00:00+01:00", count: 3 },
  ]);
  expect(await all(eachItem((cursor) => client.counts.breakdown(POST, { by: "country", limit: 1, cursor })))).toEqual([
    { value: "BR", count: 2 },
    { value: "PT", count: 1 },
  ]);
  expect((await client.counts.top({ kind: "post", limit: 1, after })).items).toEqual([{ subject: POST, count: 3 }]);
  expect((await client.counts.visitors(POST, { from: "2024-03-05" })).items).toEqual([
    { day: "2024-03-05", visitors: 0 },
  ]);
});

test("names in paths and queries stay text, and those that a URL cannot hold are refused unsent", async () => {
  const { client, requests } = clientFor(await openApi());
  const names = ["a/b", "../..", "%", "%2e%2e", "%252F", "...", "a?b#c", "a+b &c=;", "\\", " é😀 ", "*", ":x"];
  const written = await Promise.all(names.map((name) => client.likes.add(`post:${name}`, name)));
  for (const [index, name] of names.entries()) {
    const [subject, after] = [`post:${name}`, written[index].token];
    expect(await client.likes.get(subject, name, { after })).toMatchObject({ on: true, time: NOON });
    expect((await client.likes.members(subject)).items).toEqual([{ actor: name, time: NOON }]);
    expect((await client.likes.subjects(name)).items).toEqual([{ subject, time: NOON }]);
    expect(await client.counts.getMany([subject], { viewer: name })).toMatchObject([
      { subject, viewer: { like: true } },
    ]);
  }
  const sent = requests.length;
  for (const name of [".", "..", "", "\ud83d", undefined]) {
    await expect(client.likes.remove(POST, name)).rejects.toMatchObject({ code: "invalid-argument" });
  }
  expect(requests).toHaveLength(sent);
  const { token: after } = await client.send(like(POST, ".."));
  expect((await client.counts.get(POST, { viewer: "..", after })).viewer.like).toBe(true);
});

test("a toggle's retry cannot undo a word that came in between", async () => {
  const api = await openApi();
  const { client, faults } = clientFor(api);
  const comments = client.toggle("comment");
  faults.push((forward) =>
    forward()
      .then(() => comments.remove(POST, "c1"))
      .then(refused),
  );
  await comments.add(POST, "c1");
  const { token: after } = await comments.add(POST, "c2", { time: new Date("2024-03-01T00:00:00Z") });
  expect(await comments.members(POST, { after })).toMatchObject({
    items: [{ commentId: "c2", time: "2024-03-01T00:00:00.000Z" }],
    ...EXACT,
  });
});

test("links are made once through a lost reply, and are edited, listed and deleted", async () => {
  const { client, faults } = clientFor(await openApi());
  faults.push(replyLost);
  const { token: _, ...link } = await client.links.create({ url: TARGET, tags: ["a", "b"] });
  expect(await client.links.list({ tag: ["a", "b"] })).toEqual({ items: [link], next: null });
  expect(await client.links.update(link.key, { title: "T", expiresAt: null })).toEqual({
    ...link,
    title: "T",
    expiresAt: null,
    token: expect.any(String),
  });

  const several = [{ url: "no" }, { url: TARGET }];
  const made = await client.links.createMany(several, { idempotencyKey: "mine" });
  expect(made).toMatchObject({ items: [{ index: 1 }], rejected: [{ index: 0, code: "invalid-url" }] });
  expect(await client.links.createMany(several, { idempotencyKey: "mine" })).toEqual(made);
  const keys = (await all(eachItem((cursor) => client.links.list({ limit: 1, cursor })))).map(({ key }) => key);
  expect(keys.sort()).toEqual([link.key, made.items[0].key].sort());

  await expect(client.links.create({ url: TARGET, alias: link.key })).rejects.toMatchObject({
    status: 409,
    code: "alias-taken",
  });
  await expect(client.links.update(link.key, { expiresAt: new Date("soon") })).rejects.toThrow(
    "expiresAt is Invalid Date",
  );
  await client.links.delete(link.key);
  await expect(client.links.get(link.key)).rejects.toMatchObject({ status: 410, code: "link-deleted" });
});

test("many links are edited and deleted at once, and a webhook is made once through a lost reply", async () => {
  const api = await openApi({ world: await openWorld({ env: { TALLYHOUSE_WEBHOOK_ALLOW: "loopback" } }) });
  const { client, faults } = clientFor({ url: api.url, key: (await api.as({ name: "root", scopes: ["admin"] })).key });
  const { links, webhooks } = client;
  const { items } = await links.createMany(
    ["a", "b"].map((alias) => ({ alias, url: TARGET, startsAt: new Date(NOON) })),
  );
  const edited = await links.updateMany(["a", "none"].map((key) => ({ key, maxVisits: 5 })));
  expect(edited).toMatchObject({ items: [{ key: "a", maxVisits: 5, startsAt: NOON }], rejected: [{ index: 1 }] });
  expect((await links.deleteMany([items[0], "b"])).items).toHaveLength(2);

  const receiver = await openReceiver();
  faults.push(replyLost);
  const { id, secret } = await webhooks.create({ url: receiver.url, events: ["link.created"] });
  receiver.secret = secret;
  expect((await webhooks.list()).items).toMatchObject([{ id }]);
  await webhooks.test(id);
  await expect.poll(() => webhooks.deliveries(id), EVENTUALLY).toMatchObject({ items: [{ status: "delivered" }] });
  expect(receiver.distinct()).toMatchObject([{ type: "webhook.test" }]);
  await expect(webhooks.resend(id, { delivery: "msg_none" })).rejects.toMatchObject({ code: "no-such-delivery" });
  await webhooks.delete(id);
  await expect(webhooks.get(id)).rejects.toMatchObject({ code: "no-such-webhook" });
});

test("a call waits out Retry-After, and ends at its deadline or its signal", async () => {
  const { client, requests, faults } = clientFor(await openApi({ roles: ["api"] }));
  faults.push(proxySays(503, { "retry-after": "1" }));
  expect(await client.counts.get(POST)).toMatchObject({ subject: POST });
  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(1000);

  faults.push(proxySays(503, { "retry-after": new Date(Date.now() + 86_400_000).toUTCString() }));
  await expect(client.counts.get(POST)).rejects.toMatchObject({
    status: 503,
    retryAfterMs: expect.closeTo(86_400_000, -6),
  });
  faults.push(silence);
  await expect(client.counts.get(POST, { timeoutMs: 1 })).rejects.toMatchObject({ code: "timeout", status: undefined });
  const aborter = new AbortController();
  faults.push(() => aborter.abort(new Error("mine")) ?? silence());
  await expect(client.counts.get(POST, { signal: aborter.signal })).rejects.toThrow("mine");
  expect(requests.map(({ signal }) => signal.aborted).slice(3)).toEqual([true, true]);
});

test("a partial page is shown as such, and never passes for a whole list", async () => {
  const api = await openApi();
  const { client } = clientFor(api);
  const { token: after } = await client.send([like(POST, "a"), like(POST, "b")]);
  const withoutCursor = eachItem(() => client.likes.members(POST, { limit: 1, after }));
  await expect(all(withoutCursor)).rejects.toThrow("Pass `cursor` on");
  api.world.cutOff("history.get");
  const read = (cursor) => client.likes.members(POST, { cursor });
  expect(await all(eachPage(read))).toMatchObject([{ partial: true, reasons: ["history-unavailable"] }]);
  await expect(all(eachItem(read))).rejects.toMatchObject({ code: "partial-answer" });
});

test("wrong options are named, without the key, and a url may have a path", async () => {
  const good = { url: "http://127.0.0.1/counts/", key: "secret\n" };
  const wrong = [{ url: "localhost:8080" }, { url: "http://u:p@127.0.0.1" }, { key: undefined }, { key: "sec\nret" }];
  for (const option of [...wrong, { timeoutMs: Number.POSITIVE_INFINITY }, { lingerMs: -1 }, { maxBufferBytes: "1" }]) {
    expect(() => new Tallyhouse({ ...good, ...option })).toThrow(
      new RegExp(`^${Object.keys(option)} must (?!.*ret)`, "s"),
    );
  }
  const { client, requests, faults } = clientFor(good);
  faults.push(proxySays(404));
  await expect(client.counts.top()).rejects.toMatchObject({ status: 404, code: "foreign-answer" });
  expect(requests).toMatchObject([
    { target: "http://127.0.0.1/counts/v1/top", headers: { authorization: "Bearer secret" } },
  ]);
});

test("the samples do what they say", async () => {
  const { url, key, world } = await openApi();
  const env = { TALLYHOUSE_URL: url, TALLYHOUSE_KEY: key };
  const visit = `
    import edge from "./examples/edge-function.ts";
    const request = new Request("https://a.example/about", { headers: { "user-agent": "${BROWSER}" } });
    edge.fetch(request, process.env, { waitUntil: (work) => work.then(() => process.exit()) });`;
  const runs = [
    runExample("client.ts", env),
    runNode(["--import", "tsx", "--input-type=module", "--eval", visit], env),
  ];
  expect(await Promise.all(runs)).toEqual([
    { status: 0, stdout: "1 true\nhello\n", stderr: "" },
    { status: 0, stdout: "", stderr: "" },
  ]);
  await world.process();
  expect([await world.total("post:42", "view"), await world.total("page:/about", "view")]).toEqual([1, 1]);
});
