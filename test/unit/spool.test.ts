import { expect, test } from "vitest";
import { Producer } from "../../producers/spool/producer.ts";
import { activity } from "../../schemas/activity.ts";
import { EVENTUALLY } from "../support/run-cli.ts";
import { newStores } from "../support/stores.ts";

const MB = 1024 * 1024;
const indexes = (entries) => entries.map(({ index }) => index);

test("a full spool refuses a pack and its notes, and takes them again once it has been shipped", async () => {
  const { spool } = (await newStores({ env: { TALLYHOUSE_SPOOL_MB: "16" } })).stores;
  const notes = new Map([["note", Buffer.from("x")]]);
  await spool.append(Buffer.alloc(10 * MB));
  await expect(spool.append(Buffer.alloc(10 * MB), notes)).rejects.toMatchObject({ code: "spool-full" });
  expect([spool.depth(), spool.note("note")]).toEqual([{ bytes: 10 * MB, firstIndex: 0, nextIndex: 1 }, undefined]);
  await spool.release("a", 0);
  await spool.append(Buffer.alloc(10 * MB), notes);
  expect([spool.depth(), spool.note("note")]).toEqual([
    { bytes: 10 * MB, firstIndex: 1, nextIndex: 2 },
    Buffer.from("x"),
  ]);
});

test("a claim keeps other shippers off until it is released or runs out", async () => {
  const { spool } = (await newStores()).stores;
  await Promise.all([1, 2, 3].map(() => spool.append(Buffer.alloc(10))));
  expect(indexes(await spool.claim("a", 25, 600_000))).toEqual([0, 1]);
  expect(await spool.claim("b", 25, 600_000)).toEqual([]);
  await spool.release("a", 1);
  expect(indexes(await spool.claim("b", 1, 100))).toEqual([2]);
  await expect.poll(async () => indexes(await spool.claim("a", 25, 100)), EVENTUALLY).toEqual([2]);
});

test("sends that come together do not add up to one large entry", async () => {
  const { spool } = (await newStores()).stores;
  const producer = new Producer(spool, 1);
  const event = activity({ kind: "tally", metric: "click", subject: "post:1", time: 0, body: "x".repeat(30_000) });
  const sent = await Promise.all([200, 200, 1, 1].map((count) => producer.send(Array(count).fill(event))));
  expect(sent.map(({ spoolIndex }) => spoolIndex)).toEqual([0, 1, 2, 2]);
});
