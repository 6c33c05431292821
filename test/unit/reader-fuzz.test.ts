import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { BadRequest } from "../../core/errors.ts";
import { parseLineLayout } from "../../producers/files/logs/line-layout.ts";
import { splitBody } from "../../serving/events/event-body.ts";
import { LinkReader } from "../../serving/links/transfer/link-reader.ts";
import { LINK_PORTS, readEvents, readingsOf, sample, sourceOf } from "../support/files.ts";
import { seededRandom } from "../support/seeded-random.ts";

/** `FUZZ_RUNS=100000` searches further. A hang ends in the test's deadline. */
const RUNS = Number(process.env.FUZZ_RUNS ?? 1500);
const SAMPLES = ["events", "links"].flatMap((kind) =>
  readdirSync(`docs/samples/${kind}`).map((name) => sample(`${kind}/${name}`)),
);
const PIECES = [
  ...'"\\,;\t |[]{}:\n\r\0%$#',
  ...[
    '" "',
    ", ",
    " [",
    '"a":[],',
    '{"toString":1}',
    '"__proto__":',
    "null",
    "1e999",
    "\ud800",
    "é",
    ' [1/a/2024:1] "',
  ],
];
const LAYOUT = parseLineLayout(
  '$remote_addr $* $remote_user [$time_local] $a$b "$request" $status $c "$http_user_agent"',
);

function mutated(random) {
  let bytes = random.pick(SAMPLES);
  for (let edits = random.int(1, 4); edits > 0; edits--) {
    const at = random.int(0, bytes.length);
    const put = random.pick([
      () => Buffer.from(random.pick(PIECES)),
      () => Buffer.from(random.pick(PIECES).repeat(random.chance(0.2) ? 30_000 : 20)),
      () => Buffer.of(random.int(0, 255)),
      () => random.pick(SAMPLES).subarray(random.int(0, 200)),
      () => Buffer.alloc(0),
    ])();
    bytes = Buffer.concat([bytes.subarray(0, at), put, bytes.subarray(at + random.pick([0, 0, 1, 30, 1000]))]);
  }
  return bytes;
}

test("any damaged log, table or JSON gives readings, and no more of them than it has bytes", async () => {
  const kinds = new Set();
  for (let seed = 1; seed <= RUNS; seed++) {
    const random = seededRandom(seed);
    const bytes = mutated(random);
    const source = () => sourceOf(bytes, bytes.length < 5000 ? random.pick([13, 65_536]) : 65_536);
    const newReader = () => new LinkReader(LINK_PORTS);
    const runs = [readEvents(source()), readEvents(source(), { layout: LAYOUT }), readingsOf(newReader, source())];
    for (const { readings } of await Promise.all(runs).catch((cause) =>
      Promise.reject(new Error(`Seed ${seed}`, { cause })),
    )) {
      expect(readings.length, `seed ${seed}`).toBeLessThanOrEqual(bytes.length);
      for (const { kind } of readings) kinds.add(kind);
    }
  }
  expect([...kinds]).toEqual(expect.arrayContaining(["event", "link", "not-an-event", "rejected"]));
});

test("a request's array is taken exactly when it is JSON, and gives the same values", () => {
  const events = sample("events/events.json");
  for (let seed = 1; seed <= RUNS; seed++) {
    const random = seededRandom(seed);
    const at = random.int(1, events.length);
    const text = `${events.subarray(0, at)}${random.pick(PIECES)}${events.subarray(at + random.int(0, 1))}`.trim();
    const outcome = (parse, refusal) => {
      try {
        return parse();
      } catch (error) {
        expect(error).toBeInstanceOf(refusal);
        return "refused";
      }
    };
    expect(
      outcome(() => [...splitBody(text)].map(({ value }) => value), BadRequest),
      text,
    ).toEqual(outcome(() => JSON.parse(text), SyntaxError));
  }
});
