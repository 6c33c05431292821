import { expect, test } from "vitest";
import { positionOf } from "../../schemas/log/position.ts";
import { collect, sharedStores } from "../support/stores.ts";

const { live } = await sharedStores();
/** Sixteen digits, which a careless store would round. */
const at = (offset) => positionOf(1000, offset);
const map = (object) => new Map(Object.entries(object));
const floor = (offset, entries = {}) => ({ position: at(offset), entries: map(entries) });

let partitions = 0;
async function started(entries) {
  await live.start(++partitions, floor(0, entries), at(7));
  return partitions;
}

function apply(partition, from, to, { rows = {}, entries = {}, ids = {}, ...more } = {}) {
  const cells = new Map(Object.entries(rows).map(([row, each]) => [row, map(each)]));
  const changes = { checkpoint: at(to), asOf: to, rows: cells, entries: map(entries), ids: map(ids), endsEpoch: false };
  return live.apply(partition, at(from), { ...changes, ...more });
}

test("an empty partition has no view, and takes neither changes nor a floor", async () => {
  expect(await apply(0, 0, 1)).toBe(false);
  await live.raiseFloor(0, floor(5));
  expect(await live.read(0, { rows: ["a"] })).toBeUndefined();
});

test("only the first start counts", async () => {
  const partition = await started({ mark: "4" });
  await live.start(partition, floor(3), at(9));
  expect(await live.read(partition, { entries: ["mark", "none"] })).toEqual({
    state: {
      idMemory: "",
      checkpoint: at(0),
      epochs: [at(0)],
      floor: at(0),
      catchUpTo: at(7),
      asOf: 0,
      idWindow: { openedAt: 0, size: 0 },
    },
    sorted: [],
    boards: [],
    rows: new Map(),
    entries: map({ mark: "4" }),
    ids: new Map(),
  });
});

test("of racing changes from one checkpoint, one is applied whole and the others not at all", async () => {
  const partition = await started();
  const row = 'post:{é}"\\😀\tT';
  const racing = [1, 2, 3].map(() => apply(partition, 0, 2, { rows: { [row]: { a: 1e12, b: -1 } } }));
  expect((await Promise.all(racing)).filter(Boolean)).toHaveLength(1);
  await apply(partition, 2, 3, { rows: { [row]: { a: 1 } } });
  const view = await live.read(partition, { rows: [row] });
  expect(view.rows.get(row)).toEqual([{ epoch: at(0), cells: map({ a: 1e12 + 1, b: -1 }) }]);
  expect(view.state).toMatchObject({ checkpoint: at(3), asOf: 3 });
});

test("rows are kept per epoch, and the newest entry wins", async () => {
  const partition = await started({ a: "floor", b: "floor", c: "floor" });
  await apply(partition, 0, 2, { rows: { r: { x: 1, y: 1 } }, entries: { a: "first", b: "first" }, endsEpoch: true });
  await apply(partition, 2, 3, { rows: { r: { x: 5 } }, entries: { a: "second" } });
  const view = await live.read(partition, { rows: ["r"], entries: ["a", "b", "c"] });
  const first = { epoch: at(0), cells: map({ x: 1, y: 1 }) };
  expect(view.rows.get("r")).toEqual([first, { epoch: at(2), cells: map({ x: 5 }) }]);
  expect(view.entries).toEqual(map({ a: "second", b: "first", c: "floor" }));
});

test("a floor hides the epochs below it at once, and a sweep deletes only those", async () => {
  const partition = await started({ old: "1" });
  await apply(partition, 0, 2, { rows: { r: { x: 1 } }, entries: { a: "first" }, endsEpoch: true });
  await apply(partition, 2, 3, { rows: { r: { x: 5 } } });
  await live.raiseFloor(partition, floor(2, { fresh: "2" }));
  const expected = { rows: map({ r: [{ epoch: at(2), cells: map({ x: 5 }) }] }), entries: map({ fresh: "2" }) };
  const query = { rows: ["r"], entries: ["old", "a", "fresh"] };
  expect(await live.read(partition, query)).toMatchObject({
    ...expected,
    state: { checkpoint: at(3), epochs: [at(2)] },
  });
  await live.sweep(partition);
  expect(await collect(live.rowNames(partition, at(0)))).toEqual([]);
  expect(await live.read(partition, query)).toMatchObject(expected);
});

test("a floor lifts a checkpoint below it, and never goes down", async () => {
  const partition = await started();
  await live.raiseFloor(partition, floor(10, { mark: "10" }));
  await live.raiseFloor(partition, floor(5, { mark: "5" }));
  expect(await live.read(partition, { entries: ["mark"] })).toMatchObject({
    state: { checkpoint: at(10), floor: at(10), epochs: [at(10)] },
    entries: map({ mark: "10" }),
  });
});

test("ids last for two windows, whatever the floor does", async () => {
  const partition = await started();
  await apply(partition, 0, 1, { ids: { a: "1" }, openIdWindowAt: 100, endsEpoch: true });
  await live.raiseFloor(partition, floor(1));
  await apply(partition, 1, 2, { ids: { b: "2" }, openIdWindowAt: 200 });
  expect((await live.read(partition, { ids: ["a", "b"] })).ids).toEqual(map({ a: "1", b: "2" }));
  await apply(partition, 2, 3, { ids: { c: "3", d: "4" }, openIdWindowAt: 300 });
  const view = await live.read(partition, { ids: ["a", "b", "c"] });
  expect(view.ids).toEqual(map({ b: "2", c: "3" }));
  expect(view.state.idWindow).toEqual({ openedAt: 300, size: 2 });
});

test("one step takes more names than a script can pass in one call", async () => {
  const partition = await started();
  const names = Array.from({ length: 12_345 }, (_, index) => `n${index}`);
  const values = Object.fromEntries(names.map((name) => [name, name]));
  await apply(partition, 0, 1, {
    rows: Object.fromEntries(names.map((name) => [name, { x: 1 }])),
    entries: values,
    ids: values,
  });
  const view = await live.read(partition, { entries: names, ids: names });
  expect([Object.fromEntries(view.entries), Object.fromEntries(view.ids)]).toEqual([values, values]);
  expect([...new Set(await collect(live.rowNames(partition, at(0))))].sort()).toEqual(names.toSorted());
});

test("a day row keeps its sums and its order as it grows, and stays bounded under unique values", async () => {
  const partition = await started();
  const row = "post:1\tD\t2024-03-05";
  for (let batch = 0; batch < 40; batch++) {
    const values = Array.from({ length: 200 }, (_, index) => [`click\treferrer\té ${batch * 200 + index}`, 1]);
    await apply(partition, batch, batch + 1, { rows: { [row]: { "click\t7": 200, ...Object.fromEntries(values) } } });
  }
  const [[bucket, ...values]] = (await live.read(partition, { rows: [row] })).rows
    .get(row)
    .map(({ cells }) => [...cells]);
  expect(bucket).toEqual(["click\t7", 8000]);
  expect(values.slice(0, 500)).toEqual(Array.from({ length: 500 }, (_, index) => [`click\treferrer\té ${index}`, 1]));
  expect(values.reduce((sum, [, count]) => sum + count, 0)).toBe(8000);
  expect(values.length).toBeLessThan(2000);
});

test("sorted names and boards are read across epochs and partitions, and go with their epoch", async () => {
  const partition = await started();
  const scores = (object) => new Map([["b", map(object)]]);
  const first = {
    sorted: { removed: [], added: ["k😀", "k\uffe5", "ka", "l"] },
    scores: scores({ x: 5, y: 2, z: 1, no: -1 }),
  };
  await apply(partition, 0, 1, { ...first, endsEpoch: true });
  await apply(partition, 1, 2, {
    sorted: { removed: ["ka"], added: ["kb", "kc", "k\uffe5"] },
    scores: scores({ x: 1, y: 3 }),
  });
  await apply(partition, 2, 3, { sorted: { removed: ["kb"], added: [] }, scores: scores({ x: -1, y: 1 }) });
  const query = { sorted: { from: "k", to: "l", limit: 3 }, boards: { names: ["b"], depth: 2 } };
  const read = async () => {
    const views = await live.readMany(new Map([0, partition].map((each) => [each, query])));
    return [...views].map(([each, { sorted, boards }]) => [each, sorted, boards]);
  };
  const last = { scores: map({ y: 4 }), rest: 0 };
  expect(await read()).toEqual([
    [partition, ["ka", "kc", "k\uffe5"], [{ scores: map({ x: 5, y: 2 }), rest: 1 }, last]],
  ]);
  await live.raiseFloor(partition, floor(1));
  await live.sweep(partition);
  expect(await read()).toEqual([[partition, ["kc", "k\uffe5"], [last]]]);
});
