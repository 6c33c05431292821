import { expect, test } from "vitest";
import { claim } from "../../app/commands-log.ts";
import { openApi } from "../support/api.ts";
import { ndjson } from "../support/run-cli.ts";
import { click, like, times } from "../support/world.ts";

const LINK = "link:a";

test("routes under /v1 need a known key, and health checks none", async () => {
  const { call } = await openApi();
  for (const authorization of ["", "Bearer th_wrong"]) {
    expect(await call(`/v1/counts/${LINK}`, undefined, { authorization })).toMatchObject({
      status: 401,
      code: "unauthorized",
    });
    expect(await call("/v1/events", click(LINK), { authorization })).toMatchObject({ status: 401 });
    expect(await call("/readyz", undefined, { authorization })).toEqual({ status: 200, ok: true });
  }
});

test("a read after a write's token includes it, with every metric present", async () => {
  const { call, post } = await openApi();
  const subject = "page:/a b/é?x=%";
  const old = { time: "2024-01-01T00:00:00Z" };
  const { token } = await post([
    click(subject),
    click(subject, old),
    click(subject, { userAgent: "curl/8" }),
    like(subject, "a"),
  ]);
  const none = { total: 0, today: 0, history: 0 };
  expect(await call(`/v1/counts/${encodeURIComponent(subject)}?after=${token}`)).toEqual({
    status: 200,
    subject,
    asOf: "2024-03-05T12:00:00.000Z",
    partial: false,
    reasons: [],
    counts: {
      click: { total: 2, today: 1, history: 1, bots: 1 },
      view: { ...none, bots: 0 },
      like: { total: 1, today: 1, history: 0 },
      repost: none,
      comment: none,
      follow: none,
    },
  });
});

test("a read whose write is not counted in time says so", async () => {
  const { world, call, post } = await openApi({ roles: ["api"] });
  await world.process();
  const { token } = await post(click(LINK));
  expect(await call(`/v1/counts/${LINK}?after=${token}`)).toMatchObject({ partial: true, reasons: ["write-not-seen"] });
});

test("a page of the 200 longest subjects comes back in the order asked", async () => {
  const { call, post } = await openApi();
  const subjects = times(200, (index) => `p:${"é".repeat(125)}${199 - index}`);
  const { token } = await post(subjects.flatMap((subject, index) => times(index % 3, () => click(subject))));
  const query = subjects.map((subject) => `subject=${encodeURIComponent(subject)}`).join("&");
  const { items } = await call(`/v1/counts?${query}&after=${token}`);
  expect(items.map(({ subject, counts }) => [subject, counts.click.total])).toEqual(
    subjects.map((subject, index) => [subject, index % 3]),
  );
  expect(await call(`/v1/counts?${query}&subject=p:1`)).toMatchObject({
    status: 400,
    detail: expect.stringContaining("200"),
  });
});

test("a bad event is rejected alone, with its index and cause", async () => {
  const { call, post } = await openApi();
  const events = [click(LINK), { type: "like", subject: LINK }, click(LINK, { pad: "x".repeat(70_000) }), click(LINK)];
  const rejected = [
    { index: 1, code: "missing-field", message: "actor is required for a like" },
    { index: 2, code: "event-too-large", message: "an event is at most 65536 bytes" },
  ];
  expect(await post(events)).toMatchObject({ status: 202, accepted: 2, rejected });
  const lines = await post(`${ndjson(events)}{broken`);
  expect(lines).toMatchObject({
    status: 202,
    accepted: 2,
    rejected: [...rejected, { index: 4, code: "invalid-json" }],
  });
  expect((await call(`/v1/counts/${LINK}?after=${lines.token}`)).counts.click.total).toBe(4);
});

test("requests that are wrong or beyond a limit are refused with a stable code", async () => {
  const { call } = await openApi();
  const of = `/v1/counts/${LINK}`;
  const cases = [
    ["/v1/events", "", 400, "empty-body"],
    ["/v1/events", "[{", 400, "invalid-json"],
    ["/v1/events", [], 400, "no-valid-event"],
    ["/v1/events", `${"[".repeat(50_000)}${"]".repeat(50_000)}`, 400, "no-valid-event"],
    ["/v1/events", `${"[".repeat(500_000)}${"]".repeat(500_000)}`, 400, "body-too-complex"],
    ["/v1/events", times(10_001, () => click(LINK)), 413, "too-many-events"],
    ["/v1/events", "x\n".repeat(1_000_000), 413, "too-many-events"],
    ["/v1/counts/nokind", undefined, 400, "invalid-subject"],
    ["/v1/counts/link:%zz", undefined, 400, "invalid-request"],
    [`${of}?after=nonsense`, undefined, 400, "invalid-parameter"],
    [`${of}/series?metric=nope`, undefined, 400, "unknown-metric"],
    [`${of}/series?tz=Mars`, undefined, 400, "invalid-parameter"],
    [`${of}/series?from=2024-03-02&to=2024-03-01`, undefined, 400, "invalid-range"],
    [`${of}/series?from=1990-01-01&interval=hour`, undefined, 400, "range-too-wide"],
    [`${of}/breakdown?by=country&metric=like`, undefined, 400, "no-breakdown"],
    [`${of}/breakdown?by=country&limit=101`, undefined, 400, "invalid-parameter"],
    ["/v1/nothing", undefined, 404, "no-such-route"],
    ["/v1/events", " ".repeat(8 * 1024 * 1024 + 1), 413, "body-too-large"],
  ];
  for (const [path, body, status, code] of cases)
    expect({ path, ...(await call(path, body)) }).toMatchObject({ path, status, code });
});

test("a request that is repeated with its Idempotency-Key counts once", async () => {
  const { call, post } = await openApi();
  let token;
  for (const key of ["a", "a", "b"]) ({ token } = await post([click(LINK), click(LINK)], { "idempotency-key": key }));
  expect((await call(`/v1/counts/${LINK}?after=${token}`)).counts.click.total).toBe(4);
});

test("a metric can be used the moment it is declared", async () => {
  const { world, call, post } = await openApi();
  await post(click(LINK));
  await claim(world.installation, "metric", "constructor", { kind: "tally" });
  const { token } = await post({ type: "constructor", subject: LINK });
  await world.reconcile();
  expect((await call(`/v1/counts/${LINK}?after=${token}`)).counts.constructor).toMatchObject({ total: 1 });
});

test("series and breakdowns join history and live, in any zone", async () => {
  const { world, call, post } = await openApi();
  const at = (time, country) => click(LINK, { time, country });
  await post([at("2023-11-05T03:59:00Z", "BR"), at("2023-11-05T05:30:00Z", "PT"), at("2023-11-05T06:30:00Z", "PT")]);
  await world.reconcile();
  const { token } = await post([at("2023-11-06T04:30:00Z", "PT"), at("2023-11-06T05:00:00Z")]);
  const get = async (path) => (await call(`/v1/counts/${LINK}/${path}&after=${token}`)).items;

  // New York's clocks went back on the fifth, which had 25 hours.
  expect(await get("series?from=2023-11-04&to=2023-11-07&tz=America/New_York")).toEqual([
    { start: "2023-11-04T00:00:00-04:00", count: 1 },
    { start: "2023-11-05T00:00:00-04:00", count: 3 },
    { start: "2023-11-06T00:00:00-05:00", count: 1 },
  ]);
  expect(await get("series?from=2023-11-05&to=2023-11-06&tz=America/New_York&interval=hour")).toHaveLength(25);
  expect(
    await get("series?from=2023-11-05T09:00:00+05:45&to=2023-11-05T10:00:00+05:45&tz=Asia/Kathmandu&interval=hour"),
  ).toEqual([{ start: "2023-11-05T09:00:00+05:45", count: 1 }]);

  const first = await call(`/v1/counts/${LINK}/breakdown?by=country&limit=2`);
  expect([...first.items, ...(await get(`breakdown?by=country&cursor=${first.next}`))]).toEqual([
    { value: "PT", count: 3 },
    { value: "BR", count: 1 },
    { value: null, count: 1 },
  ]);
  expect(await get("breakdown?by=country&from=2023-11-01&to=2023-11-06")).toEqual([
    { value: "PT", count: 2 },
    { value: "BR", count: 1 },
  ]);
});
