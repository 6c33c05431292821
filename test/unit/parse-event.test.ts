import { expect, test } from "vitest";
import { BUILT_IN_METRICS, eventTypes } from "../../core/counts/metrics.ts";
import { parseTime } from "../../core/parse-time.ts";
import { parseEvent } from "../../producers/events/parse-event.ts";
import { referrerHost } from "../../producers/events/referrer.ts";
import { activity } from "../../schemas/activity.ts";

const now = Date.parse("2024-03-05T12:00:00Z");
const strict = { workspace: "default", types: eventTypes(BUILT_IN_METRICS), now };
const lenient = { ...strict, lenient: { timeZone: "America/Sao_Paulo" } };
const click = (more) => ({ type: "click", subject: "link:a", ...more });
const FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";

test("a click is enriched, and keeps neither its agent nor its referrer's path", () => {
  const input = click({
    id: 7,
    actor: "a",
    country: "br",
    referrer: "https://T.co/x?secret",
    userAgent: FIREFOX,
    ip: "192.0.2.1",
  });
  const fields = {
    id: "7",
    actor: "a",
    country: "BR",
    referrer: "t.co",
    browser: "Firefox",
    os: "Linux",
    device: "desktop",
  };
  expect(parseEvent(input, strict).event).toEqual(
    activity({ kind: "tally", metric: "click", subject: "link:a", time: now, ...fields }),
  );
});

test("only a tally with a bot's agent is a bot", () => {
  const bot = { userAgent: "Googlebot/2.1", actor: "a" };
  const inputs = [click(bot), click({ userAgent: "" }), click({}), click({ ...bot, type: "like" })];
  expect(inputs.map((input) => parseEvent(input, strict).event.bot)).toEqual([true, false, false, false]);
});

test.each([
  [[], "invalid-event", "an event must be a JSON object"],
  [{ subject: "link:a" }, "missing-field", "type is required"],
  [click({ type: "constructor" }), "unknown-type", 'type "constructor" is not one of click, view, like, unlike'],
  [click({ subject: "Link:a" }), "invalid-field", "subject must be kind:id"],
  [click({ subject: "link:" }), "invalid-field", "subject must be kind:id"],
  [click({ subject: "link:a\n" }), "invalid-field", "control character"],
  [click({ subject: "link:\ud800" }), "invalid-field", "broken Unicode"],
  [click({ subject: `link:${"é".repeat(126)}` }), "invalid-field", "longer than 256 bytes"],
  [click({ type: "like" }), "missing-field", "actor is required for a like"],
  [click({ type: "uncomment", actor: "a" }), "missing-field", "commentId is required"],
  [click({ type: "like", actor: 2 ** 60 }), "invalid-field", "actor must be text"],
  [click({ extra: JSON.parse(`${"[".repeat(5000)}${"]".repeat(5000)}`) }), "event-too-deep", "at most 16 levels"],
])("rejection %#: wherever it comes from", (input, code, message) => {
  for (const rules of [strict, lenient]) {
    expect(parseEvent(input, rules)).toEqual({ kind: "rejected", code, message: expect.stringContaining(message) });
  }
});

test.each([{ country: "Brazil" }, { time: "yesterday" }, { id: {} }, { actor: "a\tb" }, { userAgent: 5 }])(
  "%j is refused in a request, and unknown in a file",
  (field) => {
    expect(parseEvent(click(field), strict).message).toMatch(new RegExp(`^${Object.keys(field)[0]} `));
    expect(parseEvent(click(field), lenient)).toEqual(parseEvent(click({}), strict));
  },
);

test.each([
  ["2024-03-05T09:00:00.5-03:00", "2024-03-05T12:00:00.500Z"],
  ["2024-03-31t12:00:00z", "2024-03-31T12:00:00.000Z"],
  ["2024-03-05 12:00:00 UTC", "2024-03-05T12:00:00.000Z"],
  ["2024-03-05 13:00:00 +0100", "2024-03-05T12:00:00.000Z"],
  ["2024-03-05 09:00", "2024-03-05T12:00:00.000Z"],
  ["2024-03-05", "2024-03-05T03:00:00.000Z"],
  [1_709_640_000.25, "2024-03-05T12:00:00.250Z"],
  ["1709640000000", "2024-03-05T12:00:00.000Z"],
  ["2024-02-30T00:00:00Z", null],
  ["1969-12-31T00:00:00Z", null],
  ["12:00", null],
  [true, null],
])("the time %j is %j", (value, expected) => {
  expect(new Date(parseTime(value, "America/Sao_Paulo")).toJSON()).toBe(expected);
});

test("a request's time needs a zone", () => {
  expect(["2024-03-05T09:00:00", "2024-03-05"].map((text) => parseTime(text))).toEqual([undefined, undefined]);
});

test.each([
  ["https://www.example.com/a", "example.com"],
  ["http://user:pass@Example.com:8080", "example.com"],
  ["example.com/page", "example.com"],
  ["https://bücher.example/", "xn--bcher-kva.example"],
  ["android-app://com.example.app", "com.example.app"],
  ["direct", null],
  ["http://", null],
])("the referrer %s is %s", (referrer, host) => {
  expect(referrerHost(referrer)).toBe(host);
});

test("a referrer beyond ASCII is read the same however often it comes", () => {
  const hosts = new Set(Array.from({ length: 50_000 }, () => referrerHost("https://bücher.example/")));
  expect([...hosts]).toEqual(["xn--bcher-kva.example"]);
});
