import { expect, onTestFinished, test } from "vitest";
import { claim } from "../../app/commands-log.ts";
import { CountStreams } from "../../serving/counts/count-streams.ts";
import { openApi } from "../support/api.ts";
import { newEnvironment } from "../support/environment.ts";
import { cli, EVENTUALLY, fileOf } from "../support/run-cli.ts";
import { click, like, times } from "../support/world.ts";

const NOW = "2024-03-05T12:00:00.000Z";

test("a like is set, read back after its token in every view, and unset", async () => {
  const { send, call } = await openApi();
  const path = "/v1/subjects/post:1/likes/a%2Fb";
  const { token, ...answer } = await send("PUT", path);
  expect(answer).toEqual({ status: 202, on: true, liked: true, time: NOW });
  expect(await call(`${path}?after=${token}`)).toMatchObject({ liked: true, time: NOW, partial: false });
  expect(await call("/v1/subjects/post:1/likes")).toMatchObject({ items: [{ actor: "a/b", time: NOW }], next: null });
  expect(await call(`/v1/users/a%2Fb/likes?after=${token}`)).toMatchObject({
    items: [{ subject: "post:1", time: NOW }],
  });
  expect((await call("/v1/counts?subject=post:1&subject=post:2&viewer=a%2Fb")).items).toMatchObject([
    { counts: { like: { total: 1 } }, viewer: { like: true, repost: false, follow: false } },
    { viewer: { like: false } },
  ]);

  const late = await send("DELETE", `${path}?time=2024-03-05T11:00:00Z`);
  expect(await call(`${path}?after=${late.token}`)).toMatchObject({ liked: true });
  const unset = await send("DELETE", path);
  expect(await call(`${path}?after=${unset.token}`)).toMatchObject({ liked: false, time: null });
});

test.each(["idempotency-key", "x-request-id"])(
  "a like resent with its %s cannot undo a later unlike",
  async (header) => {
    const { send, call } = await openApi({ settings: { REQUEST_ID_HEADER: "X-Request-Id" } });
    const say = (method, actor = "a") =>
      send(method, `/v1/subjects/post:1/likes/${actor}`, undefined, { [header]: "k" });
    for (const method of ["PUT", "DELETE", "PUT"]) await say(method);
    const { token } = await say("PUT", "b");
    expect((await call(`/v1/subjects/post:1/likes?after=${token}`)).items).toMatchObject([{ actor: "b" }]);
  },
);

test("every toggle has the same routes, and lists page by their cursor", async () => {
  const { world, send, call } = await openApi();
  await claim(world.installation, "metric", "save", { kind: "toggle" });
  for (const [toggles, field] of [
    ["reposts", "actor"],
    ["follows", "actor"],
    ["saves", "actor"],
    ["comments", "commentId"],
  ]) {
    const path = `/v1/subjects/post:1/${toggles}`;
    await send("PUT", `${path}/b`);
    const { token } = await send("PUT", `${path}/a`);
    const first = await call(`${path}?limit=1&after=${token}`);
    expect([first, await call(`${path}?limit=1&cursor=${first.next}`)]).toMatchObject([
      { items: [{ [field]: "a" }] },
      { items: [{ [field]: "b" }], next: null },
    ]);
  }
});

test("a subject's events are listed as they came, archived or not", async () => {
  const { world, post, call } = await openApi();
  const twice = click("post:1", { id: "x", country: "BR" });
  const sent = await post([twice, twice, click("post:10"), click("post:1", { time: "2024-01-01T00:00:00Z" })]);
  await call(`/v1/top?after=${sent.token}`);
  await world.reconcile();
  const { token } = await post(like("post:1", "a"));
  const first = await call(`/v1/subjects/post:1/events?limit=2&after=${token}`);
  expect([first, await call(`/v1/subjects/post:1/events?cursor=${first.next}`)]).toMatchObject([
    { items: Array(2).fill({ id: "x", type: "click", country: "BR", time: NOW }) },
    { items: [{ type: "like", actor: "a", bot: false }], next: null },
  ]);
  expect((await call("/v1/subjects/post:1/events?from=2024-01-01&to=2024-01-02")).items).toHaveLength(1);
  expect((await call("/v1/subjects/post:'%20OR%20''='/events")).items).toEqual([]);
});

test("wrong metrics, cursors and ranges get a 400 that names the cause", async () => {
  const { call, send } = await openApi();
  for (const [path, code, cause] of [
    ["subjects/post:1/clicks", "unknown-metric", "likes, reposts, comments, follows"],
    ["subjects/post:1/loves/a", "unknown-metric", '"loves"'],
    ["users/a/comments", "unknown-metric", "likes, reposts, follows"],
    ["top?metric=love", "unknown-metric", '"love"'],
    ["top?window=year", "invalid-parameter", "hour, today, week"],
    ["top?kind=post:1", "invalid-parameter", "kind"],
    ["subjects/post:1/likes?cursor=abc", "invalid-parameter", "cursor"],
    ["users/a%00/likes", "invalid-parameter", "control character"],
    ["subjects/post:1/events?cursor=-1", "invalid-parameter", "cursor"],
    ["subjects/post:1/events?from=2020-01-01", "range-too-wide", "366"],
    ["subjects/post:1/events?from=2024-01-02&to=2024-01-01", "invalid-range", "before"],
    ["subjects/nokind/likes", "invalid-subject", "kind:id"],
    ["counts/post:1/series?tz=Asia/Tokyo&from=1970-01-01&to=1970-01-03", "invalid-parameter", "from 1970 to 9998"],
    ["stream", "invalid-parameter", "subject"],
  ]) {
    expect(await call(`/v1/${path}`), path).toMatchObject({
      status: 400,
      code,
      detail: expect.stringContaining(cause),
    });
  }
  expect(await send("PUT", "/v1/subjects/post:1/likes/a?time=soon")).toMatchObject({ status: 400 });
});

test("another user's link is in no top list, stream or list of likes or events", async () => {
  const { shorten, post, call, as } = await openApi();
  const stranger = await as({ name: "stranger" });
  const early = await stranger.raw("GET", "/v1/stream?subject=link:x");
  await shorten({ alias: "x" });
  const { token } = await post([
    click("link:x"),
    click("link:x"),
    click("link:open"),
    like("link:x", "a"),
    like("link:open", "a"),
  ]);
  expect((await call(`/v1/top?after=${token}`)).items).toEqual([
    { subject: "link:x", count: 2 },
    { subject: "link:open", count: 1 },
  ]);
  expect((await stranger.call("/v1/top")).items).toEqual([{ subject: "link:open", count: 1 }]);
  expect((await stranger.call("/v1/users/a/likes")).items).toMatchObject([{ subject: "link:open" }]);
  let streamed = "";
  await expect(async () => {
    for await (const bytes of early.body) streamed += Buffer.from(bytes);
  }).rejects.toThrow("terminated");
  expect(streamed).not.toMatch(/"total":[1-9]/);
  for (const path of [
    "stream?subject=link:x",
    "subjects/link:x/likes",
    "subjects/link:x/likes/a",
    "subjects/link:x/events",
  ]) {
    expect(await stranger.call(`/v1/${path}`)).toMatchObject({ status: 403 });
  }
  expect(await stranger.send("PUT", "/v1/subjects/link:x/likes/a")).toMatchObject({ status: 403 });
});

test("with history out of reach, lists and look-ups say that they are partial", async () => {
  const { world, call } = await openApi();
  await world.send(like("post:1", "a"));
  await world.reconcile();
  world.cutOff("history.get");
  for (const path of [
    "subjects/post:1/likes",
    "subjects/post:1/likes/a",
    "users/a/likes",
    "top?kind=post&metric=like",
  ]) {
    expect(await call(`/v1/${path}`)).toMatchObject({ partial: true, reasons: ["history-unavailable"] });
  }
});

test("a stream sends the counts at once and then what changes, until its key is revoked", async () => {
  const { raw, post, as } = await openApi();
  const admin = await as({ name: "root", scopes: ["admin"] });
  const reply = await raw("GET", "/v1/stream?subject=post:1&subject=post:2");
  expect(reply.headers.get("content-type")).toBe("text/event-stream");
  const chunks = [];
  const ended = reply.body.pipeTo(new WritableStream({ write: (bytes) => void chunks.push(bytes) })).catch(() => {});
  const seen = () =>
    [...String(Buffer.concat(chunks)).matchAll(/^data: (.*)\n\n/gm)]
      .map(([, json]) => JSON.parse(json))
      .filter(({ partial }) => !partial)
      .map(({ subject, counts }) => [subject, counts.click.total])
      .sort();
  await expect.poll(seen, EVENTUALLY).toEqual([
    ["post:1", 0],
    ["post:2", 0],
  ]);
  await post(times(500, () => click("post:1")));
  await expect.poll(seen, EVENTUALLY).toEqual([
    ["post:1", 0],
    ["post:1", 500],
    ["post:2", 0],
  ]);
  await admin.send("DELETE", `/v1/keys/${(await admin.call("/v1/keys?user=test")).items[0].id}`);
  await admin.post(click("post:2"));
  await ended;
  // An open stream must not keep the server from stopping.
  await admin.raw("GET", "/v1/stream?subject=post:1");
});

test("streams share one read, a slow client is dropped alone, and there is a limit to them", async () => {
  const reads = [];
  const streams = new CountStreams(async (subjects) =>
    subjects.map((subject) => ({ subject, counts: reads.push(subject) })),
  );
  const stop = new AbortController();
  stop.abort();
  onTestFinished(() => streams.endAll());
  const open = (holder) => {
    const sink = {
      writableLength: 0,
      writes: 0,
      write: () => sink.writes++,
      destroy: () => sink.close(),
      once: (_, close) => Object.assign(sink, { close }),
    };
    streams.add(
      { hash: holder, workspace: "default" },
      ["post:1"],
      () => true,
      () => sink,
    );
    return sink;
  };
  const [slow, quick] = times(500, () => open("greedy"));
  expect(() => open("greedy")).toThrow("its share");
  times(500, open);
  expect(open).toThrow("at most 1000 streams");
  await streams.step(stop.signal);
  slow.writableLength = 300_000;
  await streams.step(stop.signal);
  expect([reads.length, slow.writes, quick.writes]).toEqual([2, 1, 2]);
  expect(open).not.toThrow();
});

test("the command line shows the leaders", async () => {
  const env = newEnvironment();
  await cli(
    env,
    "ingest",
    fileOf([like("post:1", "a"), like("post:2", "a"), like("post:2", "b"), like("user:1", "a")]),
  );
  expect(await cli(env, "top", "--kind", "post", "--metric", "like", "--window", "hour")).toMatchObject({
    status: 0,
    items: [
      { subject: "post:2", count: 2 },
      { subject: "post:1", count: 1 },
    ],
  });
  expect(await cli(env, "top", "--metric", "love")).toMatchObject({ status: 2, error: { code: "unknown-metric" } });
});
