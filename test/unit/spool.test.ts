import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BOOT } from "../../core/machine-time.ts";
import { Producer } from "../../producers/spool/producer.ts";
import { activity } from "../../schemas/activity.ts";
import { decodePack } from "../../schemas/spool/record-pack.ts";
import { encodeFrame, NEW_HEAD, segmentFile } from "../../schemas/spool/segment.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { appendTexts, MB, openSpool, SHIPPER, segmentsIn, shipAll, textsOf } from "../support/spools.ts";
import { times } from "../support/world.ts";

const LONG = 600_000;
const noting = (text) => ({ notes: new Map([["note", Buffer.from(text)]]) });

test("a full spool refuses a pack and its notes, and takes them again once it has been shipped", async () => {
  const { spool } = openSpool(undefined, 16 * MB);
  await spool.append(Buffer.alloc(10 * MB, "a"));
  await expect(spool.append(Buffer.alloc(10 * MB), noting("x"))).rejects.toMatchObject({ code: "spool-full" });
  expect([(await shipAll(spool)).length, spool.note("note")]).toEqual([1, undefined]);
  await spool.append(Buffer.alloc(10 * MB), noting("x"));
  expect([(await shipAll(spool)).length, spool.note("note")]).toEqual([1, Buffer.from("x")]);
});

test("the limit is for all processes together", async () => {
  const { spool, folder } = openSpool(undefined, 16 * MB);
  const spools = [spool, openSpool(folder, 16 * MB).spool];
  const pack = Buffer.alloc(MB / 8);
  const outcomes = await Promise.allSettled(times(400, (at) => spools[at % 2].append(pack)));
  expect(outcomes.filter(({ status }) => status === "rejected").length).toBeGreaterThan(250);
  expect(spool.backlog().bytes).toBeGreaterThan(15 * MB);
  expect(spool.backlog().bytes).toBeLessThanOrEqual(17 * MB);
});

test("a claim keeps other shippers off until it is released or runs out", async () => {
  const { spool, folder } = openSpool();
  const other = openSpool(folder).spool;
  await appendTexts(spool, "a", "b", "c");
  const claimed = await spool.claim(1, 2, LONG);
  expect([textsOf(claimed), await other.claim(2, 2, LONG)]).toEqual([["a", "b"], []]);
  await spool.release(1, claimed);
  expect(textsOf(await other.claim(2, 0, 100))).toEqual(["c"]);
  await expect.poll(async () => textsOf(await spool.claim(1, 2, 100)), EVENTUALLY).toEqual(["c"]);
});

test("a shipper that was overtaken moves nothing back, and puts no old note over a new one", async () => {
  const { spool } = openSpool();
  await spool.append(Buffer.from("a"), noting("old"));
  const overtaken = await spool.claim(2, MB, 0);
  await spool.append(Buffer.from("b"), noting("new"));
  expect(await shipAll(spool)).toEqual(["a", "b"]);
  await spool.release(2, overtaken);
  expect([await shipAll(spool), String(spool.note("note"))]).toEqual([[], "new"]);
});

test("a backlog counts down what was waiting, whatever is appended later", async () => {
  const { spool } = openSpool();
  await appendTexts(spool, "a", "b");
  const backlog = spool.backlog();
  await appendTexts(spool, "c");
  const left = [];
  for (const _ of [1, 2]) {
    await spool.release(SHIPPER, await spool.claim(SHIPPER, 0, 0));
    left.push(backlog.bytesLeft() / backlog.bytes);
  }
  expect(left).toEqual([0.5, 0]);
});

test.each(times(5, String))("the entries of several processes come out once, in order (seed %s)", async (seed) => {
  const random = seededRandom(seed);
  const { spool, folder } = openSpool();
  const spools = [spool, openSpool(folder).spool, openSpool(folder).spool];
  const [appended, shipped] = [[], []];
  for (let step = 0; step < 200; step++) {
    const at = random.int(0, 2);
    if (random.chance(0.7)) {
      appended.push(String(step));
      // Some fill a segment, and some are larger than what is read at once.
      await appendTexts(spools[at], String(step).padEnd(random.pick([...Array(30).fill(1), 200_000, 200_000, 4 * MB])));
    } else if (random.chance(0.6)) {
      const entries = await spools[at].claim(at, random.pick([0, 10, MB]), 0);
      shipped.push(...textsOf(entries));
      await spools[at].release(at, entries);
    } else if (random.chance(0.75)) spools[at].retire();
    else {
      await spools[at].close();
      spools[at] = openSpool(folder).spool;
    }
  }
  expect((await shipAll(spools[0], shipped)).map((text) => text.trim())).toEqual(appended);
  spools[0].retire();
  expect([segmentsIn(folder), spools[0].backlog().bytes]).toEqual([[], 0]);
});

test("what was appended before the machine last started comes first, whatever the clocks say", async () => {
  const { spool, folder } = openSpool();
  await appendTexts(spool, "now");
  const frame = encodeFrame({ stamp: Number.MAX_SAFE_INTEGER, notes: new Map(), pack: Buffer.from("before") });
  const name = segmentFile({ writer: "zzzzzzzzz-0", boot: `not${BOOT}`, number: 0 });
  writeFileSync(join(folder, "segments", name), Buffer.concat([NEW_HEAD, frame]));
  expect(await shipAll(spool)).toEqual(["before", "now"]);
});

test("a segment is not shipped past one that the listing lacks", async () => {
  const { spool, folder } = openSpool();
  for (const text of ["a", "b", "c"]) {
    await appendTexts(spool, text);
    spool.retire();
  }
  const [, second] = segmentsIn(folder);
  renameSync(second, `${second}.hidden`);
  const entries = await spool.claim(SHIPPER, MB, 0);
  renameSync(`${second}.hidden`, second);
  await spool.release(SHIPPER, entries);
  expect([textsOf(entries), await shipAll(spool)]).toEqual([["a"], ["b", "c"]]);
});

test("retiring takes shipped bytes off the disk, though their writer goes on", async () => {
  const { spool, folder } = openSpool();
  await appendTexts(spool, "private");
  const other = openSpool(folder).spool;
  await shipAll(other);
  const onDisk = () => segmentsIn(folder).map((path) => readFileSync(path).includes("private"));
  expect(onDisk()).toEqual([true]);
  other.retire();
  await appendTexts(spool, "later");
  expect([onDisk(), await shipAll(other)]).toEqual([[false], ["later"]]);
});

test("a segment of a newer version halts the shipping", async () => {
  const { spool, folder } = openSpool();
  writeFileSync(join(folder, "segments", "a-1.b.0.v2"), "");
  await expect(shipAll(spool)).rejects.toMatchObject({ code: "newer-format" });
});

test("sends that come together do not add up to one large entry", async () => {
  const { spool } = openSpool();
  const producer = new Producer(spool, 1);
  const event = activity({ kind: "tally", metric: "click", subject: "post:1", time: 0, body: "x".repeat(30_000) });
  await Promise.all([200, 200, 1, 1].map((count) => producer.send(Array(count).fill(event))));
  const entries = await spool.claim(SHIPPER, 100 * MB, 0);
  expect(entries.map(({ pack }) => decodePack(pack).records.length)).toEqual([200, 200, 2]);
});
