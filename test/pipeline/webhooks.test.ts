import { expect, test } from "vitest";
import { replay, replayFrom, verify } from "../../app/batch/batch-runs.ts";
import { claim } from "../../app/commands-log.ts";
import { DAY_MS, MINUTE_MS } from "../../core/limits.ts";
import { Outbox } from "../../core/webhooks/outbox.ts";
import { RETRY_AFTER_MS } from "../../processors/webhooks/courier.ts";
import { WebhookProcessor } from "../../processors/webhooks/webhook-processor.ts";
import { entityRows } from "../../schemas/history-keys.ts";
import { WEBHOOK_EVENTS } from "../../schemas/webhooks/webhook.ts";
import { createWebhook, orderWebhook } from "../../serving/webhooks/manage-webhooks.ts";
import { clientOf, openApi } from "../support/api.ts";
import { command, create } from "../support/link-commands.ts";
import { subscribe } from "../support/receiver.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { storesWith } from "../support/search-stores.ts";
import { collect } from "../support/stores.ts";
import { openWorkspaces } from "../support/workspaces.ts";
import { click, like, openWorld, times, unlike } from "../support/world.ts";

const newWorld = (env) => openWorld({ partitions: 2, env: { TALLYHOUSE_WEBHOOK_ALLOW: "loopback", ...env } });
const open = async (env) => openWorkspaces({ world: await newWorld(env) });
const eventually = (read) => expect.poll(read, EVENTUALLY);
const said = (receiver) =>
  receiver
    .distinct()
    .map(({ type, data }) => `${type} ${data.key ?? ""}`.trim())
    .sort();

/** Once a click and a change that were made now have arrived, so has all that came before them. */
async function settled(admin, receiver, key) {
  await admin.shorten({ alias: key });
  await admin.post([key, `${key}1`, `${key}2`, `${key}3`].map((each) => click(`link:${each}`)));
  const marks = () => receiver.distinct().filter(({ data }) => data.key?.startsWith(key)).length;
  await eventually(marks).toBe(5);
  await eventually(async () => (await admin.call(receiver.path)).waiting).toBe(0);
  return receiver.verified().filter(({ data }) => !data.key?.startsWith(key));
}

test("a webhook hears of its workspace's links and clicks, signed, and of nothing that was refused or came before it", async () => {
  const { world, workspace, addDomain, shorten, visit, call } = await open();
  const acme = await workspace("acme");
  await addDomain("go.acme.example", "acme");
  await acme.shorten({ alias: "old" });
  await visit("old");
  world.clock.time += 1;
  const receiver = await subscribe(acme, WEBHOOK_EVENTS);
  const picky = await subscribe(acme, ["link.deleted"]);

  await acme.shorten({ alias: "x", title: "first", password: "secret word" });
  await acme.send("PATCH", "/v1/links/x", { title: "second", password: null });
  await visit("x?utm_source=mail", { referer: "https://news.example/" });
  await visit("x", { "user-agent": "Googlebot/2.1" });
  for (const _ of [1, 2]) await acme.send("DELETE", "/v1/links/x");
  await acme.shorten({ alias: "y", domain: "go.acme.example" });
  await visit("y", { host: "go.acme.example" });
  await shorten({ alias: "elsewhere" });
  await visit("elsewhere");
  const rival = create("old");
  const body = JSON.stringify({ ...JSON.parse(rival.body), owner: "\x1facme\x1fu" });
  await world.installation.submit([
    { ...rival, body },
    command("update", "old", { claim: "stale", changes: { title: "t" } }),
  ]);

  const got = await settled(acme, receiver, "mark");
  expect(
    got
      .map(({ type, data }) => `${type} ${data.key} ${data.domain} ${data.title ?? data.referrer ?? ""}`.trim())
      .sort(),
  ).toEqual([
    "link.clicked x null news.example",
    "link.clicked y go.acme.example",
    "link.created x null first",
    "link.created y go.acme.example",
    "link.deleted x null second",
    "link.updated x null second",
  ]);
  expect(got.find(({ data }) => data.referrer)).toMatchObject({
    timestamp: "2024-03-05T12:00:00.001Z",
    data: { subject: "link:x", browser: "Firefox", properties: { utm_source: "mail" } },
  });
  expect(JSON.stringify(receiver.requests)).not.toMatch(/scrypt|u001f/);
  await eventually(() => said(picky)).toEqual(["link.deleted x"]);
  expect(JSON.stringify([await acme.call("/v1/webhooks"), await acme.call(receiver.path)])).not.toContain("whsec");
  expect(await call("/v1/webhooks")).toMatchObject({ status: 403 });
  expect(await verify(world.installation)).toMatchObject({ differences: 0 });
});

test("a webhook that is not valid is refused with its cause, and a retry makes no second one", async () => {
  const { operator } = await openWorkspaces();
  // These are refused as they are made, or are for an event that never comes, so none is ever called.
  const make = (fields, headers) =>
    operator.call("/v1/webhooks", { url: "http://localhost:9/", events: ["link.deleted"], ...fields }, headers);
  for (const [fields, code] of [
    [{ url: "http://127.0.0.1:9/" }, "private-address"],
    [{ url: "http://[::1]:9/" }, "private-address"],
    [{ url: "ftp://localhost/" }, "invalid-url"],
    [{ url: "http://u:p@localhost:9/" }, "invalid-url"],
    [{ events: [] }, "invalid-field"],
    [{ events: ["link.made"] }, "invalid-field"],
    [{ thresholds: [{ count: 1 }] }, "invalid-field"],
    [{ events: ["count.reached"], thresholds: [{ count: 1, metric: "clik" }] }, "invalid-field"],
  ]) {
    expect(await make(fields)).toMatchObject({ status: 400, code });
  }
  expect(await make({}, { "idempotency-key": "k" })).toEqual(await make({}, { "idempotency-key": "k" }));
  const together = await Promise.all(times(30, () => make()));
  expect(together.filter(({ code }) => code === "too-many-webhooks")).toHaveLength(11);
  expect((await operator.call("/v1/webhooks")).items).toHaveLength(20);
});

test("a count that reaches a threshold is told once, and one that was past it before is not", async () => {
  const { world, operator } = await open();
  await claim(world.installation, "metric", "revenue", { kind: "sum" });
  await world.installation.directory.refresh();
  await world.send(...times(500, () => click("post:old")));
  const thresholds = [
    { count: 3 },
    { count: 5 },
    { metric: "like", count: 2, subject: "post:1" },
    { metric: "revenue", count: 100 },
  ];
  const receiver = await subscribe(operator, ["count.reached"], { thresholds });
  const reached = () =>
    receiver
      .verified()
      .map(({ data }) => `${data.subject} ${data.metric} ${data.threshold}`)
      .sort();

  const resent = times(4, () => click("link:resent", { id: "one" }));
  await world.send(
    click("post:old"),
    ...resent,
    ...times(4, () => click("link:a")),
    ...times(4, () => click("link:bots", { bot: true })),
  );
  await world.send(...["post:1", "post:2"].flatMap((subject) => [like(subject, "u1"), like(subject, "u2")]));
  await eventually(reached).toEqual(["link:a click 3", "post:1 like 2"]);
  expect(receiver.verified().find(({ data }) => data.key).data).toMatchObject({ key: "a", total: 4, partial: false });

  for (const word of [unlike, like]) {
    world.clock.time += 1;
    await world.send(word("post:1", "u2"));
  }
  await world.reconcile();
  await world.send(click("link:a"), { type: "revenue", subject: "post:1", amount: 250 });
  await eventually(reached).toEqual(["link:a click 3", "link:a click 5", "post:1 like 2", "post:1 revenue 100"]);
});

test("a failed delivery is retried under one id until it is given up, is then shown, and can be sent again", async () => {
  const { world, operator } = await open();
  const receiver = await subscribe(operator, ["link.created"], { answer: () => 500 });
  const [hung, healthy] = [
    await subscribe(operator, ["link.created"], { answer() {} }),
    await subscribe(operator, ["link.created"]),
  ];
  await operator.shorten({ alias: "x" });
  await eventually(() => [hung.requests.length, said(healthy)]).toEqual([1, ["link.created x"]]);
  for (const { path } of [hung, healthy]) await operator.send("DELETE", path);

  const latest = async () => (await operator.call(`${receiver.path}/deliveries`)).items[0];
  for (const [at, pauseMs] of RETRY_AFTER_MS.entries()) {
    await eventually(latest).toMatchObject({ status: "waiting", attempts: at + 1, error: "The answer was 500" });
    const [{ time }] = (await operator.call(`${receiver.path}/deliveries?status=waiting`)).items.slice(-1);
    expect(Date.parse(time) - world.clock.time).toBe(pauseMs);
    world.clock.time += pauseMs;
    // It only makes the errand look, which would otherwise wait for real time to pass.
    await orderWebhook(world.installation, { key: receiver.id }, "resend", { delivery: "none" });
  }
  await eventually(() => operator.call(receiver.path)).toMatchObject({
    waiting: 0,
    failed: 1,
    dropped: 0,
    gapAt: null,
  });
  const { items } = await operator.call(`${receiver.path}/deliveries?status=failed`);
  expect(items).toMatchObject([{ attempts: 15, message: { type: "link.created", data: { key: "x" } } }]);

  receiver.answer = () => 200;
  expect(await operator.call(`${receiver.path}/resend?delivery=none`, "")).toMatchObject({ status: 404 });
  expect(await operator.call(`${receiver.path}/resend`, "")).toMatchObject({ status: 202 });
  await eventually(() => operator.call(receiver.path)).toMatchObject({ waiting: 0, failed: 0 });
  await eventually(latest).toMatchObject({ status: "delivered", id: items[0].id });
  expect(receiver.requests.map(({ headers }) => headers["webhook-id"])).toEqual(Array(16).fill(items[0].id));

  await operator.call(`${receiver.path}/test`, "");
  await eventually(() => said(receiver)).toEqual(["link.created x", "webhook.test"]);
  await eventually(() => collect(world.stores.history.keys(entityRows("outbox")))).toEqual([]);
});

test.each([
  ["has failed for five minutes", 5 * MINUTE_MS, "refused"],
  ["is a day behind", DAY_MS, null],
])("a backlog takes any burst, and is bounded once its receiver %s", async (_, laterMs, error) => {
  const { installation, clock } = await openWorld();
  const outbox = new Outbox(installation, 10);
  const message = { type: "link.clicked", timestamp: "", data: {} };
  const add = (part) =>
    outbox.add(
      "w",
      times(5, (at) => ({ id: `${part}${at}`, message, attempts: 0, error: null })),
    );
  const sizes = async () => [
    ...(await Promise.all(["waiting", "failed"].map(async (tray) => (await outbox.page("w", tray, 99)).length))),
    await outbox.dropped("w"),
  ];
  await Promise.all(times(6, add));
  const [first] = await outbox.page("w", "waiting", 1);
  await outbox.settle("w", [{ ...first, error, retryAt: clock.time }]);
  const waiting = error ? 30 : 29;
  expect(await sizes()).toEqual([waiting, 0, 0]);

  clock.time += laterMs;
  await Promise.all(["a", "b", "c"].map(add));
  expect(await sizes()).toEqual([waiting, 10, 5]);
  expect(await outbox.page("w", "failed", 1)).toMatchObject([{ id: "a0", error: "The backlog was full" }]);
  await outbox.resend("w", "a0");
  clock.time += 31 * DAY_MS;
  await outbox.dropOld("w");
  expect(await sizes()).toEqual([waiting + 1, 0, 14]);
});

test("a delivery that hangs holds up no other of its webhook", async () => {
  const { operator } = await open();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const receiver = await subscribe(operator, ["link.created"]);
  const reached = new Promise((resolve) => {
    receiver.answer = () => {
      receiver.answer = () => 200;
      resolve();
      return held;
    };
  });
  await operator.shorten({ alias: "slow" });
  await reached;
  await operator.call("/v1/links", Array(40).fill({ url: "https://a.example/" }));
  await eventually(() => receiver.distinct().length).toBeGreaterThanOrEqual(40);
  // Had they waited for it, it would have timed out by now.
  expect((await operator.call(`${receiver.path}/deliveries`)).items.filter(({ error }) => error)).toEqual([]);
  release(200);
  await eventually(() => receiver.distinct().length).toBe(41);
});

test("no replay sends anything again, and one that follows a loss of history says that there is a gap", async () => {
  const first = await open();
  const { world, operator } = first;
  const receiver = await subscribe(operator, WEBHOOK_EVENTS, { thresholds: [{ count: 2, subject: "link:x" }] });
  await operator.shorten({ alias: "x" });
  await operator.post(times(2, () => click("link:x")));
  await operator.call(`${receiver.path}/test`, "");
  const sent = await settled(operator, receiver, "a");
  expect(sent).toHaveLength(5);
  await first.stop();
  async function serveAgain(other, mark) {
    await other.restart();
    receiver.requests.length = 0;
    const api = await openApi({ world: other });
    const admin = clientOf(api.url, operator.key);
    expect(await settled(admin, receiver, mark)).toEqual([]);
    const { gapAt } = await admin.call(receiver.path);
    await api.stop();
    return gapAt;
  }

  await replay(await world.foundation());
  expect(await serveAgain(world, "b")).toBeNull();
  await world.wipe("live", "cache", "linkCache", "feedCache", "history");
  await replay(await world.foundation());
  // As a server does at its start.
  const api = await openApi({ world });
  await eventually(async () => (await clientOf(api.url, operator.key).call(receiver.path)).gapAt).not.toBeNull();
  await api.stop();
  expect(await serveAgain(world, "c")).not.toBeNull();

  await world.reconcile();
  const copy = await newWorld();
  await replayFrom(await copy.foundation(), world.installation.archive);
  expect(await serveAgain(copy, "d")).toBeNull();
});

test("the log is not trimmed ahead of a webhook, an erasure reaches its outbox, and a deleted workspace leaves none", async () => {
  const world = await newWorld({ TALLYHOUSE_KEEP_LOG_DAYS: "0" });
  const setUp = await openWorkspaces({ world });
  const acme = await setUp.workspace("acme");
  const receiver = await subscribe(acme, ["link.clicked", "count.reached"], {
    answer: () => 503,
    thresholds: [{ metric: "follow", count: 1 }],
  });
  await setUp.stop();
  const edge = await openApi({ world, roles: ["api"] });
  const admin = clientOf(edge.url, acme.key);
  await admin.post([
    click("link:a", { actor: "gone7", properties: { plan: "pro" } }),
    click("link:b", { properties: { by: "gone7", plan: "free" } }),
  ]);
  await admin.send("PUT", "/v1/users/u1/following/gone7");
  await world.installation.shipper.drain();
  world.clock.time += DAY_MS;
  await world.reconcile();
  expect(await admin.call("/v1/erasures", { actor: "gone7" })).toMatchObject({ removed: { anonymised: 2 } });
  expect(await admin.call(receiver.path)).toMatchObject({ waiting: 2, gapAt: null });
  const { items } = await admin.call(`${receiver.path}/deliveries?status=waiting`);
  expect(Object.fromEntries(items.map(({ message: { data } }) => [data.key, data.properties]))).toEqual({
    a: {},
    b: { plan: "free" },
  });

  const { url } = await openApi({ world });
  await eventually(() => receiver.requests.length).toBe(2);
  expect(
    await clientOf(url, setUp.operator.key).send("DELETE", "/v1/workspaces/acme?confirm=acme&trimLog=true"),
  ).toMatchObject({ status: 200 });
  for (const text of [receiver.id, receiver.secret]) await eventually(() => storesWith(world, text)).toEqual([]);
});

test("a worker that gets a partition back goes on from where the other one has got", async () => {
  const world = await openWorld();
  const { installation } = world;
  const asked = { url: "http://localhost:9/", events: ["link.clicked"] };
  // No server runs, so it is never called.
  const { id } = await createWebhook(installation, "default", asked, Buffer.alloc(32));
  const outbox = new Outbox(installation);
  const [one, other] = times(2, () => new WebhookProcessor({ ...installation, outbox, wake() {} }));
  for (const worker of [one, other, one]) {
    await world.append(click("link:a"));
    for (const _ of [1, 2]) await worker.step([0], 0);
  }
  await Promise.all([one.close(), other.close()]);
  expect(await outbox.count(id, "waiting")).toBe(3);
});
