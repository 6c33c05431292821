import { expect, onTestFinished, test } from "vitest";
import { sharedStores } from "../support/stores.ts";

const { log } = await sharedStores();
const shape = { generation: 3, partitions: 5 };
const records = (...values) => values.map((value) => ({ key: "post:1", value: Buffer.from(value) }));
const append = (partition, ...values) => log.append("activity", new Map([[partition, records(...values)]]));

async function read(cursors, waitMs = 0) {
  const reader = log.openReader("activity");
  onTestFinished(() => reader.close());
  const fetched = await reader.read(cursors, waitMs);
  expect(fetched.shape).toEqual(shape);
  return fetched.slices.map((slice) =>
    slice.records ? { ...slice, records: slice.records.map(({ offset, value }) => `${offset}=${value}`) } : slice,
  );
}

test("a topic keeps the shape that it was first created with", async () => {
  expect(await log.describe("activity")).toBeUndefined();
  await log.create("activity", shape);
  await log.create("activity", { generation: 4, partitions: 2 });
  expect(await log.describe("activity")).toEqual(shape);
  expect(await log.ranges("activity")).toEqual(Array(5).fill({ firstOffset: 0, nextOffset: 0 }));
});

test("records come back in order from any offset, even one inside a batch", async () => {
  const both = new Map([
    [0, records("a", "b", "c")],
    [1, records("x")],
  ]);
  expect(Object.fromEntries(await log.append("activity", both))).toEqual({ 0: 3, 1: 1 });
  await append(0, "d");
  expect(
    await read([
      { partition: 0, offset: 1 },
      { partition: 1, offset: 1 },
    ]),
  ).toEqual(
    [
      { partition: 0, records: ["1=b", "2=c", "3=d"], nextOffset: 4 },
      { partition: 1, records: [], nextOffset: 1 },
    ].map((slice) => ({ ...slice, kind: "records", atEnd: true, isHeldBack: false, term: expect.any(Number) })),
  );
});

test("a waiting read ends with the next append", async () => {
  const waiting = read([{ partition: 2, offset: 0 }], 10_000);
  await append(2, "late");
  expect(await waiting).toMatchObject([{ records: ["0=late"] }]);
});

test("trimming spares young records and those at the cursor, and a lost offset is reported, not reset", async () => {
  await append(3, "a", "b");
  await append(3, "c");
  await log.trim("activity", { partition: 3, offset: 2 }, Date.now() - 60_000);
  expect((await log.ranges("activity"))[3]).toEqual({ firstOffset: 0, nextOffset: 3 });

  await log.trim("activity", { partition: 3, offset: 2 }, Date.now() + 60_000);
  const outOfRange = [{ kind: "out-of-range", partition: 3, held: { firstOffset: 2, nextOffset: 3 } }];
  expect(await read([{ partition: 3, offset: 1 }])).toEqual(outOfRange);
  expect(await read([{ partition: 3, offset: 4 }])).toEqual(outOfRange);
  expect(await read([{ partition: 3, offset: 2 }])).toMatchObject([{ records: ["2=c"] }]);
});

test("a long log is read in bounded slices that join up", async () => {
  for (let batch = 0; batch < 12; batch++) await append(4, ...Array.from({ length: 2000 }, () => crypto.randomUUID()));
  const slices = [];
  do slices.push(...(await read([{ partition: 4, offset: slices.at(-1)?.nextOffset ?? 0 }])));
  while (!slices.at(-1).atEnd);
  expect(slices.length).toBeGreaterThan(1);
  expect(slices.flatMap((slice) => slice.records).map(Number.parseFloat)).toEqual([...Array(24_000).keys()]);
});
